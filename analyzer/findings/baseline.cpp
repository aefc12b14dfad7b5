#include "analyzer/findings/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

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

// What tells two findings' fingerprints apart, other than their order.
std::string likeness_of(const Finding& finding) {
  const Frame* frame = finding.place.frame();
  if (frame == nullptr || frame->line == 0) return finding.fingerprint;
  return fmt::format("{}\n{}\n{}\n{}\n{}", finding.rule, finding.subject, finding.place.call.function, frame->file,
                     stable_name(*frame));
}

}  // namespace

void Baseline::add(std::string_view text, const std::string& file) {
  is_given_ = true;
  try {
    const json report = parse_report(text);
    size_t number = 0;
    for (const json& finding : report["findings"]) {
      ++number;
      const std::string fingerprint = word_at(finding, "fingerprint");
      if (fingerprint.size() != kFingerprintDigits ||
          fingerprint.find_first_not_of("0123456789abcdef") != std::string::npos)
        throw trace::Error(fmt::format("finding {} has no fingerprint of 16 hexadecimal digits", number));
      const std::string name = word_at(finding, "severity");
      const Severity severity = name == "note"      ? Severity::kNote
                                : name == "warning" ? Severity::kWarning
                                                    : Severity::kError;
      const auto count = finding.find("count");
      Accepted& most = accepted_.try_emplace(fingerprint, Accepted{severity, 0}).first->second;
      most.severity = std::max(most.severity, severity);
      if (count != finding.end() && count->is_number_unsigned())
        most.count = std::max(most.count, count->get<uint64_t>());
    }
  } catch (const trace::Error& error) {
    throw trace::Error(
        fmt::format("cannot use {} as a baseline, which is what --format json writes: {}", file, error.what()));
  }
}

void Baseline::apply(Report& report) const {
  if (!is_given_) return;
  std::map<std::string, std::string> accepted_lines;  // by likeness
  auto gone =
      std::ranges::count_if(accepted_, [](const auto& entry) { return entry.second.severity != Severity::kNote; });
  const size_t removed = std::erase_if(report.findings, [&](const Finding& finding) {
    const auto before = accepted_.find(finding.fingerprint);
    if (before == accepted_.end() || before->second.severity == Severity::kNote) return false;
    --gone;
    if (finding.severity == Severity::kNote || finding.severity > before->second.severity) return false;
    if (const Frame* frame = finding.place.frame()) {
      std::string& lines = accepted_lines[likeness_of(finding)];
      lines += fmt::format("{}{}", lines.empty() ? "" : ", ", frame->line);
      // A new caller of a faulty line has no fingerprint of its own, and shows only in the count.
      if (const uint64_t count = before->second.count;
          finding.severity == Severity::kError && count != 0 && finding.count > count) {
        report.summary.remarks.push_back(
            fmt::format("the accepted {} in {} occurs {} times, up from {} in the baseline", finding.rule,
                        frame->function.empty() ? frame->module : frame->function + "()", finding.count, count));
      }
    }
    return true;
  });
  // Fingerprints hold no line, so they show that a function has one more such finding, but not which it is.
  for (Finding& finding : report.findings) {
    if (const auto alike = accepted_lines.find(likeness_of(finding)); alike != accepted_lines.end()) {
      finding.details.push_back(fmt::format(
          "this function has more of these than in the baseline; the new one may also be at line {}", alike->second));
    }
  }
  report.recount();
  report.summary.suppressed += removed;
  report.summary.remarks.push_back(
      fmt::format("the baseline accepts {}{}", rules::counted(removed, "finding"),
                  gone == 0 ? "" : fmt::format(", and holds {} that did not occur", gone)));
}

}  // namespace cuvet::findings
