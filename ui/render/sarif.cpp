// SARIF 2.1.0, for code scanning services and editors.
#include <fmt/core.h>

#include <algorithm>

#include "analyzer/rules/rules.h"
#include "analyzer/text/escape.h"
#include "ui/render/formats.h"
#include "ui/render/json.h"
#include "ui/render/names.h"
#include "ui/render/source_root.h"
#include "ui/render/summary.h"

namespace cuvet::render {
namespace {

using namespace findings;

constexpr const char* kSchemaUri =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr const char* kRootId = "SRCROOT";

std::string uri_of(const std::filesystem::path& path) {
  std::string uri = path.is_absolute() ? "file://" : "";
  for (const char c : path.native()) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        (byte < 0x80 && std::isalnum(byte) != 0) || std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

// A single brace would start a placeholder.
Json message_of(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  return Json::object({{"text", escaped}});
}

class SarifWriter {
 public:
  SarifWriter(const Report& report, const Style& style)
      : report_(report), style_(style), root_(style.source_root, report) {}

  [[nodiscard]] Json run() const {
    Json run;
    Json& driver = run["tool"]["driver"];
    driver["name"] = "cuvet";
    driver["version"] = style_.version;
    for (const rules::RuleInfo& rule : rules::all_rules()) {
      Json& entry = driver["rules"].emplace_back();
      entry["id"] = rule.name;
      entry["shortDescription"] = entry["fullDescription"] = message_of(rule.summary);
      entry["help"] = message_of(fmt::format("{}. See `cuvet explain {}`.", rule.summary, rule.name));
      entry["defaultConfiguration"]["level"] = name_of(rule.severity);
    }
    run["invocations"].push_back(invocation());
    run["originalUriBaseIds"][kRootId]["uri"] = uri_of(root_.path() / "");
    run["properties"]["coverage"] = to_json(report_.summary.coverage);
    run["results"] = Json::array();
    for (const Finding& finding : report_.findings) {
      if (finding.severity != Severity::kNote || style_.with_notes) run["results"].push_back(result_of(finding));
    }
    return run;
  }

 private:
  [[nodiscard]] Json invocation() const {
    const Summary& summary = report_.summary;
    Json invocation;
    invocation["executionSuccessful"] = why_unchecked(summary, style_.demands).empty();
    const auto notify = [&](const char* level, const std::string& text) {
      Json& entry = invocation["toolExecutionNotifications"].emplace_back();
      entry["level"] = level;
      entry["message"] = message_of(text::printable(text));
    };
    for (const ProcessSummary& process : summary.processes) {
      for (const std::string& remark : process.remarks)
        notify(process.is_complete ? "note" : "warning", fmt::format("{}: {}", process_name(process), remark));
    }
    for (const std::string& remark : held_remarks(summary)) notify("note", remark);
    for (const std::string& remark : summary.remarks) notify("note", remark);
    for (const std::string& remark : coverage_remarks(summary.coverage)) notify("warning", remark);
    notify("note", summary_line(summary));
    return invocation;
  }

  [[nodiscard]] Json location_of(const Frame& frame) const {
    Json location = Json::object();
    if (const std::string& file = frame.file.empty() ? frame.module : frame.file; !file.empty()) {
      const std::filesystem::path path = root_.relative(file);
      Json& physical = location["physicalLocation"];
      physical["artifactLocation"]["uri"] = uri_of(path);
      if (path.is_relative()) physical["artifactLocation"]["uriBaseId"] = kRootId;
      if (!frame.file.empty() && frame.line != 0) physical["region"]["startLine"] = frame.line;
    }
    if (!frame.function.empty()) {
      Json& logical = location["logicalLocations"].emplace_back();
      logical["fullyQualifiedName"] = frame.function;
      logical["kind"] = "function";
    }
    return location;
  }

  // A code host can only show a line of the repository, so one of those comes before the user's own frame. It also
  // refuses a result without a file, so for generated code the nearest frame that has one stands in, or the program.
  [[nodiscard]] Json location_of(const Place& place) const {
    const auto frames = std::span(place.stack).subspan(place.location.value_or(0));
    auto found = std::ranges::find_if(frames, [&](const auto& frame) {
      return frame->party == Party::kUser && frame->line != 0 && root_.relative(frame->file).is_relative();
    });
    if (found == frames.end())
      found = std::ranges::find_if(frames,
                                   [](const auto& frame) { return !frame->file.empty() || !frame->module.empty(); });
    if (found != frames.end()) return location_of(**found);
    const std::string& command = report_.summary.processes[place.call.process].command;
    return location_of(Frame{.module = command.empty() ? "unknown-program" : command.substr(0, command.find(' ', 1))});
  }

  void add_stack(Json& result, const Place& place, const std::string& label) const {
    if (place.stack.empty()) return;
    Json stack;
    stack["message"] = message_of(text::printable(label));
    for (const auto& shared : place.stack) {
      const Frame& frame = *shared;
      Json& entry = stack["frames"].emplace_back();
      entry["location"] = location_of(frame);
      if (!frame.module.empty()) entry["module"] = frame.module.substr(frame.module.rfind('/') + 1);
      if (place.call.thread_id != 0) entry["threadId"] = place.call.thread_id;
    }
    // The schema allows no stack twice.
    Json& stacks = result["stacks"];
    if (std::find(stacks.begin(), stacks.end(), stack) == stacks.end()) stacks.push_back(std::move(stack));
  }

  [[nodiscard]] Json result_of(const Finding& finding) const {
    Json result;
    result["ruleId"] = finding.rule;
    if (const rules::RuleInfo* rule = rules::find_rule(finding.rule))
      result["ruleIndex"] = rule - rules::all_rules().data();
    result["level"] = name_of(finding.severity);
    std::string text = text::printable(finding.message);
    for (const std::string& detail : finding.details) text += "\n" + text::printable(detail);
    result["message"] = message_of(text + "\nhelp: " + text::printable(finding.help));
    result["locations"].push_back(location_of(finding.place));
    result["fingerprints"]["cuvet/v1"] = result["partialFingerprints"]["cuvet/v1"] = finding.fingerprint;
    result["occurrenceCount"] = std::max<uint64_t>(finding.count, 1);
    add_stack(result, finding.place, call_name(finding.place.call));
    for (const RelatedPlace& related : finding.related) {
      const std::string label = fmt::format("{}: {} by {}", related.about, related.verb, call_name(related.place.call));
      Json location = location_of(related.place);
      location["id"] = result["relatedLocations"].size() + 1;
      location["message"] = message_of(text::printable(label));
      result["relatedLocations"].push_back(std::move(location));
      add_stack(result, related.place, label);
    }
    return result;
  }

  const Report& report_;
  const Style& style_;
  SourceRoot root_;
};

}  // namespace

void write_sarif(const Report& report, const Style& style, std::ostream& out) {
  Json log;
  log["$schema"] = kSchemaUri;
  log["version"] = "2.1.0";
  log["runs"].push_back(SarifWriter(report, style).run());
  out << json_text(log, 1) << '\n';
}

}  // namespace cuvet::render
