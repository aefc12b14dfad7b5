#include "analyzer/findings/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/findings/callers.h"
#include "analyzer/findings/stable_name.h"
#include "analyzer/rules/describe.h"
#include "analyzer/text/strings.h"
#include "trace/reader/error.h"

namespace cuvet::findings {
namespace {

using nlohmann::json;

constexpr int kSchema = 1;
constexpr size_t kFingerprintDigits = 16;

std::string word_at(const json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_string()) return {};
  std::string word(text::trimmed(found->get_ref<const std::string&>()));
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

json parse_report(std::string_view text) {
  if (text::trimmed(text).empty()) throw trace::Error("it is empty");
  json report;
  try {
    report = json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    const std::string_view message = error.what();
    throw trace::Error(std::string(message.substr(message.find("] ") + 2, 200)));
  }
  if (!report.contains("findings") || !report["findings"].is_array()) throw trace::Error("it has no list of findings");
  if (report.contains("schema") && report["schema"].is_number() && report["schema"] > kSchema)
    throw trace::Error(fmt::format("it has schema {}, and this cuvet reads {}", report["schema"].dump(), kSchema));
  return report;
}

uint64_t number_at(const json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_number_unsigned() ? found->get<uint64_t>() : 0;
}

const json& list_at(const json& object, const char* key, size_t number) {
  static const json kEmpty = json::array();
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return kEmpty;
  if (!found->is_array()) throw trace::Error(fmt::format("`{}` of finding {} is no list", key, number));
  return *found;
}

void read_callers(const json& finding, size_t number, Baseline::Accepted& accepted) {
  accepted.is_for_any_caller = accepted.is_for_any_caller || finding.value("callers", json()).is_null();
  for (const json& path : list_at(finding, "callers", number)) {
    const json& functions = list_at(path, "functions", number);
    if (!path.is_object() || !std::ranges::all_of(functions, &json::is_string))
      throw trace::Error(fmt::format("`callers` of finding {} must hold lists of function names", number));
    Baseline::Callers& most = accepted.callers[functions.get<std::vector<std::string>>()];
    most.ways = std::max<size_t>({most.ways, number_at(path, "ways"), 1});
    most.count = std::max(most.count, number_at(path, "count"));
  }
}

Baseline::Accepted& read_finding(const json& finding, size_t number, std::map<std::string, Baseline::Accepted>& all) {
  const std::string fingerprint = word_at(finding, "fingerprint");
  if (fingerprint.size() != kFingerprintDigits ||
      fingerprint.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw trace::Error(fmt::format("finding {} has no fingerprint of 16 hexadecimal digits", number));
  const std::string name = word_at(finding, "severity");
  const Severity severity = name == "note"      ? Severity::kNote
                            : name == "warning" ? Severity::kWarning
                                                : Severity::kError;
  Baseline::Accepted& most = all[fingerprint];
  most.severity = std::max(most.severity, severity);
  most.count = std::max(most.count, number_at(finding, "count"));
  if (severity != Severity::kNote) read_callers(finding, number, most);
  return most;
}

// JSON holds only valid UTF-8, so a name is compared in the form that a report gives it.
std::vector<std::string> as_reported(const std::vector<std::string>& names) {
  return json::parse(json(names).dump(-1, ' ', false, json::error_handler_t::replace));
}

// A tail call leaves no frame, so a function can come and go between two builds of the same code.
bool differ_only_in_length(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return is_subsequence(a, b, std::equal_to()) || is_subsequence(b, a, std::equal_to());
}

// The members that reach the line in a way that the baseline lacks.
Group with_new_callers(const Group& members, const Baseline::Accepted& accepted) {
  std::map<std::vector<std::string>, Baseline::Callers> unused = accepted.callers;
  std::vector<std::pair<std::vector<std::string>, Group>> surplus;
  for (auto& [names, route] : routes_of(members)) {
    const std::vector<std::string> functions = as_reported(names);
    size_t& spare = unused[functions].ways;
    for (std::vector<Group>& ways : route.instances) {
      // The baseline holds no lines, so it cannot say which way is the new one. The most frequent matters most.
      std::ranges::stable_sort(ways, {}, count_of);
      for (size_t way = spare; way < ways.size(); ++way) surplus.emplace_back(functions, ways[way]);
    }
    spare -= std::min(spare, route.ways());
  }
  Group fresh;
  for (const auto& way : surplus) {
    const auto stand_in = std::ranges::find_if(unused, [&](const auto& old) {
      return old.second.ways != 0 && count_of(way.second) <= old.second.count &&
             differ_only_in_length(old.first, way.first);
    });
    if (stand_in != unused.end()) --stand_in->second.ways;
    if (stand_in == unused.end()) fresh.insert(fresh.end(), way.second.begin(), way.second.end());
  }
  return fresh;
}

// Returns the members that are accepted.
Group accept(const Group& members, const Baseline::Accepted& accepted) {
  if (!accepted.is_for_any_caller) {
    for (Candidate* fresh : with_new_callers(members, accepted)) fresh->has_new_caller = true;
  }
  Group old;
  std::ranges::copy_if(members, std::back_inserter(old), [](const Candidate* each) { return !each->has_new_caller; });
  for (Candidate* each : old)
    each->filter = accepted.is_for_any_caller ? Filter::kAcceptedWithConsequences : Filter::kAccepted;
  return old;
}

// What two findings with different fingerprints share if only their order in a function tells them apart.
std::string likeness_of(const Candidate& candidate) {
  const Frame* frame = candidate.place.frame();
  if (frame == nullptr || frame->line == 0) return candidate.fingerprint;
  return fmt::format("{}\n{}\n{}\n{}\n{}", candidate.claim.rule, candidate.claim.subject, candidate.place.call.function,
                     frame->file, stable_name(*frame));
}

void remark_if_more_frequent(const Group& old, uint64_t count_before, Summary& summary) {
  const Candidate& first = *old.front();
  const Frame* frame = first.place.frame();
  const uint64_t count = count_of(old);
  if (frame == nullptr || first.claim.severity != Severity::kError || count_before == 0 || count <= count_before)
    return;
  summary.remarks.push_back(
      fmt::format("the accepted {} in {} occurs {} times, up from {} in the baseline", first.claim.rule,
                  frame->function.empty() ? frame->module : frame->function + "()", count, count_before));
}

}  // namespace

void Baseline::add(std::string_view text, const std::string& file) {
  is_given_ = true;
  try {
    const json report = parse_report(text);
    size_t number = 0;
    for (const json& finding : report["findings"]) {
      read_finding(finding, ++number, accepted_).was_shown = true;
      for (const json& consequence : list_at(finding, "consequences", number))
        read_finding(consequence, number, accepted_);
    }
  } catch (const trace::Error& error) {
    throw trace::Error(
        fmt::format("cannot use {} as a baseline, which is what --format json writes: {}", file, error.what()));
  }
}

void Baseline::apply(std::span<const Group> groups, Summary& summary) const {
  if (!is_given_) return;
  const auto is_expected = [](const Accepted& each) { return each.was_shown && each.severity != Severity::kNote; };
  auto gone = std::ranges::count_if(accepted_, [&](const auto& entry) { return is_expected(entry.second); });
  uint64_t removed = 0;
  std::map<std::string, std::vector<uint32_t>> accepted_lines;  // by likeness
  std::vector<const Group*> unknown;
  for (const Group& members : groups) {
    const Candidate& first = *members.front();
    const auto before = accepted_.find(first.fingerprint);
    if (before != accepted_.end() && is_expected(before->second)) --gone;
    if (before == accepted_.end() || first.claim.severity == Severity::kNote ||
        first.claim.severity > before->second.severity) {
      unknown.push_back(&members);
      continue;
    }
    const Group old = accept(members, before->second);
    if (old.empty() || !before->second.was_shown) continue;
    ++removed;
    if (const Frame* frame = first.place.frame()) accepted_lines[likeness_of(first)].push_back(frame->line);
    remark_if_more_frequent(old, before->second.count, summary);
  }
  // Fingerprints hold no line, so they show that a function has one more such finding, but not which it is.
  for (const Group* members : unknown) {
    const auto alike = accepted_lines.find(likeness_of(*members->front()));
    if (alike != accepted_lines.end()) members->front()->accepted_lines = alike->second;
  }
  summary.suppressed += removed;
  summary.remarks.push_back(fmt::format("the baseline accepts {}{}", rules::counted(removed, "finding"),
                                        gone == 0 ? "" : fmt::format(", and holds {} that did not occur", gone)));
}

}  // namespace cuvet::findings
