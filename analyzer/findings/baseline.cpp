#include "analyzer/findings/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/findings/new_callers.h"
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

std::vector<std::string> names_at(const json& path, const char* key, size_t number) {
  const json& names = list_at(path, key, number);
  if (!path.is_object() || !std::ranges::all_of(names, &json::is_string))
    throw trace::Error(fmt::format("`callers` of finding {} must hold lists of function names", number));
  return names;
}

// Several reports can list the same way, and it is still only one.
void read_callers(const json& finding, size_t number, std::vector<CallerPath>& callers) {
  std::map<std::pair<std::vector<std::string>, std::vector<std::string>>, size_t> known;
  for (const CallerPath& path : callers) ++known[{path.functions, path.against}];
  for (const json& entry : list_at(finding, "callers", number)) {
    CallerPath path{names_at(entry, "functions", number), names_at(entry, "against", number), number_at(entry, "count"),
                    number_at(entry, "bytes")};
    size_t& before = known[{path.functions, path.against}];
    if (before == 0) callers.push_back(std::move(path));
    if (before != 0) --before;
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
  read_callers(finding, number, most.callers);
  return most;
}

// What two findings with different fingerprints share if only their order in a function tells them apart.
std::string likeness_of(const Candidate& candidate) {
  const Frame* frame = candidate.place.frame();
  if (frame == nullptr || frame->line == 0) return candidate.fingerprint;
  return fmt::format("{}\n{}\n{}\n{}\n{}", candidate.claim.rule, candidate.claim.subject, candidate.place.call.function,
                     frame->file, stable_name(*frame));
}

// What one run makes of a baseline's entries.
class Acceptance {
 public:
  using Accepted = Baseline::Accepted;

  // Returns null unless the entry accepts a finding as severe as this one.
  const Accepted* look_up(const std::map<std::string, Accepted>& entries, const std::string& fingerprint,
                          Severity severity) {
    const auto found = entries.find(fingerprint);
    if (found == entries.end()) return nullptr;
    occurred_.insert(&found->second);
    return severity != Severity::kNote && severity <= found->second.severity ? &found->second : nullptr;
  }

  void accept(Candidate& candidate, const Accepted& entry) {
    candidate.filter = Filter::kAccepted;
    if (!entry.was_shown) return;
    const auto [position, is_new] = positions_.try_emplace(&entry, accepted_.size());
    if (is_new) accepted_.emplace_back(&entry, Group());
    accepted_[position->second].second.push_back(&candidate);
  }

  [[nodiscard]] size_t count_missing(const std::map<std::string, Accepted>& entries) const {
    return static_cast<size_t>(std::ranges::count_if(entries, [&](const auto& entry) {
      return entry.second.was_shown && entry.second.severity != Severity::kNote && !occurred_.contains(&entry.second);
    }));
  }

  // Fingerprints hold no line, so they show that a function has one more such finding, but not which it is.
  void point_out_accepted_lines(std::span<const Group> groups) const {
    std::map<std::string, std::vector<uint32_t>> lines;  // by likeness
    for (const auto& [entry, members] : accepted_) {
      if (const Frame* frame = members.front()->place.frame())
        lines[likeness_of(*members.front())].push_back(frame->line);
    }
    for (const Group& members : groups) {
      const auto alike = lines.find(likeness_of(*members.front()));
      const bool is_unknown = std::ranges::none_of(
          members, [](const Candidate* each) { return each->filter == Filter::kAccepted || each->has_new_caller; });
      if (alike != lines.end() && is_unknown) members.front()->accepted_lines = alike->second;
    }
  }

  void account(size_t missing, Summary& summary) const {
    for (const auto& [entry, members] : accepted_) {
      const Candidate& first = *members.front();
      const Frame* frame = first.place.frame();
      const uint64_t count = count_of(members);
      if (frame == nullptr || first.claim.severity != Severity::kError || entry->count == 0 || count <= entry->count)
        continue;
      summary.remarks.push_back(
          fmt::format("the accepted {} in {} occurs {} times, up from {} in the baseline", first.claim.rule,
                      frame->function.empty() ? frame->module : frame->function + "()", count, entry->count));
    }
    summary.suppressed += accepted_.size();
    summary.remarks.push_back(
        fmt::format("the baseline accepts {}{}", rules::counted(accepted_.size(), "finding"),
                    missing == 0 ? "" : fmt::format(", and holds {} that did not occur", missing)));
  }

 private:
  std::set<const Accepted*> occurred_;
  std::vector<std::pair<const Accepted*, Group>> accepted_;
  std::map<const Accepted*, size_t> positions_;
};

}  // namespace

void Baseline::add(std::string_view text, const std::string& file) {
  is_given_ = true;
  try {
    const json report = parse_report(text);
    size_t number = 0;
    for (const json& finding : report["findings"]) {
      const bool lists_callers = finding.contains("callers") && !finding["callers"].is_null();
      read_finding(finding, ++number, lists_callers ? entries_ : of_first_release_).was_shown = true;
      for (const json& consequence : list_at(finding, "consequences", number))
        read_finding(consequence, number, entries_);
    }
  } catch (const trace::Error& error) {
    throw trace::Error(
        fmt::format("cannot use {} as a baseline, which is what --format json writes: {}", file, error.what()));
  }
}

void Baseline::apply(std::span<const Group> groups, Summary& summary) const {
  if (!is_given_) return;
  Acceptance acceptance;
  for (const Group& members : groups) {
    const Severity severity = members.front()->claim.severity;
    if (const Accepted* entry = acceptance.look_up(entries_, members.front()->fingerprint, severity)) {
      for (Candidate* fresh : with_new_callers(members, entry->callers)) fresh->has_new_caller = true;
      for (Candidate* each : members) {
        if (!each->has_new_caller) acceptance.accept(*each, *entry);
      }
    }
    for (Candidate* each : members) {
      const Accepted* entry = acceptance.look_up(of_first_release_, each->first_release_fingerprint, severity);
      if (entry == nullptr) continue;
      if (each->filter == Filter::kNone) acceptance.accept(*each, *entry);
      each->hides_consequences = true;
    }
  }
  acceptance.point_out_accepted_lines(groups);
  acceptance.account(acceptance.count_missing(entries_) + acceptance.count_missing(of_first_release_), summary);
}

}  // namespace cuvet::findings
