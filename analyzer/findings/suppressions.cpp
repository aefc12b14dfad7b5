#include "analyzer/findings/suppressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/findings/known.h"
#include "analyzer/findings/stable_name.h"
#include "analyzer/rules/describe.h"
#include "analyzer/text/encodings.h"
#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "trace/reader/error.h"

namespace cuvet::findings {
namespace {

constexpr size_t kMaxQuotedBytes = 80;
constexpr size_t kMaxLineBytes = 65536;

bool is_control(char c) { return static_cast<uint8_t>(c) < 0x20 || c == 0x7f; }

// A `#` inside a word is no comment: C++ numbers its lambdas with one.
std::string_view without_comment(std::string_view line) {
  return line.starts_with('#') ? "" : text::trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

// As in LeakSanitizer, a pattern matches any part of a name unless ^ or $ ties it to an end.
std::string glob_of(std::string_view pattern) {
  const bool starts = pattern.starts_with('^');
  const bool ends = pattern.ends_with('$');
  pattern = pattern.substr(starts ? 1 : 0);
  pattern.remove_suffix(ends ? 1 : 0);
  return fmt::format("{}{}{}", starts ? "" : "*", pattern, ends ? "" : "*");
}

auto position_of(const Place& place) {
  const Frame* frame = place.frame();
  return frame == nullptr ? std::string()
                          : fmt::format("{}+{}:{}", frame->module, frame->offset, frame->line) + frame->file;
}

// Whatever reading the file would change becomes a wildcard.
std::string literal(std::string_view name) {
  const bool survives = text::plain_text(name) == name;
  std::string pattern;
  for (const char c : name) {
    const bool starts_comment = c == '#' && pattern.ends_with(' ');
    pattern += is_control(c) || starts_comment || (!survives && static_cast<uint8_t>(c) >= 0x80) ? '?' : c;
  }
  return pattern;
}

std::string ending_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? fmt::format("^{}$", literal(path)) : literal(path.substr(slash)) + "$";
}

std::string file_pattern(const Frame& frame) { return ending_of(frame.file.empty() ? frame.module : frame.file); }

std::string pattern_for(const Place& place) {
  if (const Frame* frame = place.frame()) {
    const std::string name = stable_name(*frame);
    if (name.empty()) return "@" + file_pattern(*frame);
    // Lambdas, and Python's <module>, are in every file.
    const bool needs_file = (name.starts_with('<') || name == "operator()") && !frame->file.empty();
    return "@" + (needs_file ? ending_of(frame->file + ":" + name) : fmt::format("^{}$", literal(name)));
  }
  const auto library =
      std::ranges::find_if(place.stack, [](const Frame& frame) { return frame.party > Party::kConduit; });
  if (library != place.stack.end()) return file_pattern(*library);
  return place.stack.empty() || place.stack.front().module.empty() ? "*" : file_pattern(place.stack.front());
}

}  // namespace

bool Suppressions::Entry::covers(const Place& place) const {
  const auto fits = [&](const Frame& frame) {
    return std::ranges::any_of(std::initializer_list{&frame.function, &frame.symbol, &frame.file, &frame.module},
                               [&](const std::string* name) { return !name->empty() && matches(glob, *name); });
  };
  if (is_for_own_frame) {
    const Frame* own = place.frame();
    if (own == nullptr) return false;
    const std::string name = stable_name(*own);
    return fits(*own) || (!name.empty() && (matches(glob, name) || matches(glob, own->file + ":" + name)));
  }
  return glob.find_first_not_of('*') == std::string::npos || std::ranges::any_of(place.stack, fits);
}

bool Suppressions::Entry::covers(const Finding& finding) const {
  if (finding.severity == Severity::kNote || (!rule.empty() && rule != finding.rule)) return false;
  // Which side of a race comes second can be chance.
  return covers(finding.place) ||
         (finding.rule == "stream-race" && !finding.related.empty() && covers(finding.related.front().place));
}

void Suppressions::add(std::string_view text, const std::string& file, const RuleNamer& rule_named) {
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = without_comment(text::trimmed(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.empty()) continue;
    Entry entry{.origin = fmt::format("{}:{}", file, number)};
    try {
      if (line.size() > kMaxLineBytes || std::ranges::any_of(line, [](char c) { return is_control(c) && c != '\t'; }))
        throw trace::Error("this is not a line of text; is it a suppressions file?");
      const size_t colon = line.find(':');
      const std::string_view rule = text::trimmed(line.substr(0, colon));
      std::string_view pattern = colon == std::string_view::npos ? "" : text::trimmed(line.substr(colon + 1));
      entry.is_for_own_frame = pattern.starts_with('@');
      pattern = text::trimmed(pattern.substr(entry.is_for_own_frame ? 1 : 0));
      if (rule.empty() || pattern.empty()) {
        throw trace::Error(fmt::format("expected RULE:PATTERN, such as leak:load_model, or a comment after #, not `{}`",
                                       text::first_bytes(line, kMaxQuotedBytes)));
      }
      if (rule != "*") entry.rule = rule_named(text::first_bytes(rule, kMaxQuotedBytes));
      entry.glob = glob_of(pattern);
      entry.written =
          fmt::format("{}:{}{}", rule == "*" ? rule : entry.rule, entry.is_for_own_frame ? "@" : "", pattern);
    } catch (const trace::Error& error) {
      throw trace::Error(fmt::format("{}: {}", entry.origin, error.what()));
    }
    entries_.push_back(std::move(entry));
  }
}

void Suppressions::sift(std::vector<Finding>& ungrouped, Leaks leaks) {
  std::set<std::string> hidden_leaks;
  for (Entry& entry : entries_) {
    const auto covered =
        std::ranges::stable_partition(ungrouped, [&](const Finding& each) { return !entry.covers(each); });
    std::vector<Finding> hidden(std::move_iterator(covered.begin()), std::move_iterator(covered.end()));
    ungrouped.erase(covered.begin(), covered.end());
    for (const Finding& finding : hidden) {
      if (finding.leaked && leaks != Leaks::kNone) hidden_leaks.insert(position_of(finding.place));
    }
    entry.hits = group(std::move(hidden), leaks).size();
  }
  // A leak stands for the growth that it causes, so hiding it must not bring that to light.
  std::erase_if(ungrouped, [&](const Finding& finding) {
    return finding.rule == "growth" && finding.place.location && hidden_leaks.contains(position_of(finding.place));
  });
}

void Suppressions::account(Summary& summary) const {
  for (const Entry& entry : entries_) {
    summary.suppressed += entry.hits;
    summary.remarks.push_back(entry.hits == 0 ? fmt::format("unused suppression `{}` ({})", entry.written, entry.origin)
                                              : fmt::format("suppression `{}` ({}) hid {}", entry.written, entry.origin,
                                                            rules::counted(entry.hits, "finding")));
  }
}

std::string suppressions_for(const Report& report) {
  // Sorted, so that the file changes little from run to run.
  std::map<std::string, std::set<std::string>> messages;
  for (const Finding& finding : report.findings) {
    if (finding.severity != Severity::kNote)
      messages[fmt::format("{}:{}", finding.rule, pattern_for(finding.place))].insert(literal(finding.message));
  }
  std::string text = "# For cuvet --suppressions. With @, a pattern matches only the frame that a finding points at.\n";
  for (const auto& [entry, comments] : messages) {
    text += '\n';
    for (const std::string& comment : comments) text += fmt::format("# {}\n", comment);
    text += entry + '\n';
  }
  return text;
}

}  // namespace cuvet::findings
