#include "ui/cli/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "analyzer/findings/known.h"
#include "analyzer/findings/text_file.h"
#include "analyzer/rules/rules.h"
#include "analyzer/text/strings.h"
#include "trace/reader/error.h"
#include "ui/cli/checking.h"
#include "ui/cli/rule_names.h"

namespace cuvet::cli {
namespace {

enum class Named : uint8_t { kNot, kByAll, kByPattern, kExactly };

std::map<std::string_view, Named> rules_in(const std::vector<std::string>& lists, std::string_view option) {
  std::map<std::string_view, Named> named;
  for (const std::string& list : lists) {
    if (list.find_first_not_of(", ") == std::string::npos) throw trace::Error(fmt::format("{} names no rule", option));
    std::istringstream items(list);
    for (std::string item; std::getline(items, item, ',');) {
      const std::string name = in_rule_spelling(item);
      const bool is_all = name == "all" || name == "*";
      if (name.empty()) continue;
      if (!is_all && name.find('*') == std::string::npos) {
        named[rule_named(text::trimmed(item))] = Named::kExactly;
        continue;
      }
      bool is_used = false;
      for (const rules::RuleInfo& rule : rules::all_rules()) {
        if (!is_all && !findings::matches(name, rule.name)) continue;
        named[rule.name] = std::max(named[rule.name], is_all ? Named::kByAll : Named::kByPattern);
        is_used = true;
      }
      if (!is_used) throw trace::Error(fmt::format("{}: no rule matches `{}`; see `cuvet explain`", option, name));
    }
  }
  return named;
}

// Names the rules that are off, or those that are on if that list is shorter.
std::string describe_choice(const std::set<std::string, std::less<>>& disabled) {
  const bool lists_disabled = disabled.size() * 2 <= rules::all_rules().size();
  std::string names;
  for (const rules::RuleInfo& rule : rules::all_rules()) {
    if (disabled.contains(rule.name) == lists_disabled)
      names += fmt::format("{}{}", names.empty() ? "" : ", ", rule.name);
  }
  return names.empty() ? "all rules are off"
                       : (lists_disabled ? "rules that are off: " : "the only rules that are on: ") + names;
}

}  // namespace

void add_disassembler_option(Arguments& arguments, std::string& path) {
  arguments.text("--nvdisasm", "FILE", path, "The disassembler for kernels that have no PTX (default: search)");
}

Selection::Selection(Arguments& arguments) {
  arguments.choice("--leaks", {"all", "repeated", "none"}, leaks_,
                   "`repeated` makes a note of an object that its call site left only once");
  arguments.list("--enable", "RULES", enabled_, "Report only these rules; commas separate, * stands for any text");
  arguments.list("--disable", "RULES", disabled_, "Do not report these rules");
  arguments.list("--library", "PATTERN", settings_.libraries, "Point past frames whose file, module or function match");
  arguments.list("--suppressions", "FILE", suppression_files_, "Hide the findings that its rule:pattern lines match");
  arguments.list("--baseline", "FILE", baseline_files_, "Accept the findings of this earlier JSON report");
  add_disassembler_option(arguments, disassembler_);
}

void Selection::prepare() {
  settings_.rules.leaks = leaks_ == "all"    ? rules::Leaks::kAll
                          : leaks_ == "none" ? rules::Leaks::kNone
                                             : rules::Leaks::kRepeated;
  if (std::ranges::any_of(settings_.libraries, &std::string::empty)) throw trace::Error("--library needs a pattern");
  auto enabled = rules_in(enabled_, "--enable");
  auto disabled = rules_in(disabled_, "--disable");
  for (const rules::RuleInfo& rule : rules::all_rules()) {
    // The option that names a rule more exactly decides.
    const bool is_on = enabled_.empty() ? disabled[rule.name] == Named::kNot : enabled[rule.name] > disabled[rule.name];
    if (!is_on) settings_.rules.disabled.emplace(rule.name);
  }
  for (const std::string& path : suppression_files_)
    settings_.suppressions.add(findings::read_text_file(path, "suppressions file"), path, rule_named);
  for (const std::string& path : baseline_files_)
    settings_.baseline.add(findings::read_text_file(path, "baseline"), path);
}

void Selection::refuse_to_overwrite(const std::string& output) const {
  std::error_code ignored;
  for (const auto* inputs : {&suppression_files_, &baseline_files_}) {
    for (const std::string& input : *inputs) {
      if (std::filesystem::is_regular_file(input, ignored) && std::filesystem::equivalent(input, output, ignored))
        throw trace::Error(
            fmt::format("will not write over {}: this run reads it, and leaves out what it accepts", input));
    }
  }
}

const findings::CheckSettings& Selection::set_up(symbols::ProgramFiles& files) const {
  files.kernel_settings.disassembler = disassembler_;
  return settings_;
}

void Selection::add_remarks(findings::Summary& summary) const {
  if (!settings_.rules.disabled.empty()) summary.remarks.push_back(describe_choice(settings_.rules.disabled));
}

findings::Report Selection::analyze(const trace::Trace& trace, symbols::ProgramFiles& files) {
  findings::Report report = cli::analyze(trace, files, set_up(files));
  add_remarks(report.summary);
  return report;
}

}  // namespace cuvet::cli
