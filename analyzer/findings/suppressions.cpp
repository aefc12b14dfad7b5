#include "analyzer/findings/suppressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "analyzer/findings/callers.h"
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
constexpr size_t kMaxGeneratedCallers = 16;
constexpr std::string_view kCalledFrom = " <- ";
constexpr std::string_view kFirstReleaseHeading =
    "# For cuvet --suppressions. With @, a pattern matches only the frame that a finding points at.";

bool is_control(char c) { return static_cast<uint8_t>(c) < 0x20 || c == 0x7f; }

// A `#` inside a word is no comment: C++ numbers its lambdas with one.
std::string_view without_comment(std::string_view line) {
  return line.starts_with('#') ? "" : text::trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

// Whatever reading the file would change becomes a wildcard.
std::string literal(std::string_view name) {
  const bool survives = text::plain_text(name) == name;
  std::string pattern;
  for (const char c : name) {
    const bool has_meaning = (c == '#' && pattern.ends_with(' ')) || (c == '-' && pattern.ends_with(" <"));
    pattern += is_control(c) || has_meaning || (!survives && static_cast<uint8_t>(c) >= 0x80) ? '?' : c;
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
  if (const Frame* library = place.first_owned_frame()) return file_pattern(*library);
  return place.stack.empty() || place.stack.front()->module.empty() ? "*" : file_pattern(*place.stack.front());
}

// The comments above each entry. They are sorted, so that the file changes little from run to run.
using Generated = std::map<std::string, std::set<std::string>>;

void generate(const Finding& finding, Generated& entries) {
  const std::string own = fmt::format("{}:{}", finding.rule, pattern_for(finding.place));
  if (finding.callers.empty()) entries[own].insert(literal(finding.message));
  for (const CallerPath& path : finding.callers) {
    std::string entry = own;
    for (const std::string& function :
         std::span(path.functions).first(std::min(path.functions.size(), kMaxGeneratedCallers)))
      entry += fmt::format("{}^{}$", kCalledFrom, literal(function));
    // Nothing of the user's calls a program's entry point, so that goes without saying.
    const Frame* own_frame = finding.place.frame();
    const std::string outermost = !path.functions.empty() ? path.functions.back()
                                  : own_frame != nullptr  ? own_frame->function
                                                          : "";
    if (path.functions.size() <= kMaxGeneratedCallers && !outermost.empty() && outermost != "main" &&
        !outermost.ends_with("<module>"))
      entry += fmt::format("{}^$", kCalledFrom);
    entries[entry].insert(literal(finding.message));
  }
}

}  // namespace

// A place as patterns see it, from one of the frames that it can be said to point at.
struct Suppressions::Side {
  const Place* place;
  std::optional<size_t> own;
  std::vector<std::string> own_names;

  Side(const Place& of, std::optional<size_t> location) : place(&of), own(location) {
    if (!location) return;
    const Frame& frame = *of.stack[*location];
    const std::string name = stable_name(frame);
    own_names = {frame.function, frame.symbol, frame.file,
                 frame.module,   name,         name.empty() ? "" : frame.file + ":" + name};
    std::erase(own_names, "");
  }

  static std::vector<Side> all_of(const Candidate& candidate) {
    std::vector<Side> sides;
    const auto add = [&](const Place& of) {
      sides.emplace_back(of, of.location);
      if (of.inner_location != of.location) sides.emplace_back(of, of.inner_location);
    };
    add(candidate.place);
    // Which of two sides comes second can be chance.
    for (const RelatedPlace& related : candidate.related) {
      if (related.role == rules::Role::kOtherSide) add(related.place);
    }
    return sides;
  }
};

void Suppressions::Entry::set_pattern(std::string_view pattern) {
  std::vector<std::string> globs;
  for (size_t end = 0; is_for_own_frame && (end = pattern.find(kCalledFrom)) != std::string_view::npos;) {
    globs.push_back(glob_of(text::trimmed(pattern.substr(0, end))));
    pattern.remove_prefix(end + kCalledFrom.size());
  }
  globs.push_back(glob_of(text::trimmed(pattern)));
  glob = globs.front();
  caller_globs.assign(globs.begin() + 1, globs.end());
}

bool Suppressions::Entry::covers_callers(const std::vector<const Frame*>& callers, Fit fit) const {
  const auto fits = [](const Frame* frame, const std::string& caller) {
    return matches(caller, frame->function) || matches(caller, stable_name(*frame)) ||
           matches(caller, caller_name(*frame));
  };
  if (fit == Fit::kWithSomeMissing) return is_subsequence(callers, caller_globs, fits);
  for (size_t i = 0; i < caller_globs.size(); ++i) {
    if (i < callers.size() ? !fits(callers[i], caller_globs[i]) : !caller_globs[i].empty()) return false;
  }
  return true;
}

bool Suppressions::Entry::covers(const Side& side, Fit fit) const {
  if (is_for_own_frame) {
    return std::ranges::any_of(side.own_names, [&](const std::string& name) { return matches(glob, name); }) &&
           (caller_globs.empty() || covers_callers(callers_of(*side.place, side.own), fit));
  }
  return glob.find_first_not_of('*') == std::string::npos ||
         std::ranges::any_of(side.place->stack, [&](const auto& frame) { return has_name(*frame, glob); });
}

void Suppressions::add(std::string_view text, const std::string& file, const RuleNamer& rule_named) {
  // What the first release generated stood for whole findings, with all that they included.
  const bool is_of_first_release = text.starts_with(kFirstReleaseHeading);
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
      entry.set_pattern(pattern);
      entry.hides_consequences = is_of_first_release && entry.is_for_own_frame && entry.caller_globs.empty();
      entry.written =
          fmt::format("{}:{}{}", rule == "*" ? rule : entry.rule, entry.is_for_own_frame ? "@" : "", pattern);
    } catch (const trace::Error& error) {
      throw trace::Error(fmt::format("{}: {}", entry.origin, error.what()));
    }
    entries_.push_back(std::move(entry));
  }
}

void Suppressions::apply(const std::vector<size_t>& entries, Fit fit, std::span<Candidate> candidates) const {
  if (entries.empty()) return;
  // A generated file can have thousands of entries, and most of them name one function exactly.
  std::multimap<std::string_view, size_t> exact;
  std::vector<size_t> others;
  for (const size_t index : entries) {
    const Entry& entry = entries_[index];
    if (entry.is_for_own_frame && entry.glob.find_first_of("*?") == std::string::npos) {
      exact.emplace(entry.glob, index);
    } else {
      others.push_back(index);
    }
  }
  for (Candidate& candidate : candidates) {
    if (candidate.filter != Filter::kNone || candidate.claim.severity == Severity::kNote) continue;
    size_t first = entries_.size();
    for (const Side& side : Side::all_of(candidate)) {
      const auto try_entry = [&](size_t index) {
        const Entry& entry = entries_[index];
        if (index < first && (entry.rule.empty() || entry.rule == candidate.claim.rule) && entry.covers(side, fit))
          first = index;
      };
      for (const std::string& name : side.own_names) {
        for (auto [each, end] = exact.equal_range(name); each != end; ++each) try_entry(each->second);
      }
      std::ranges::for_each(others, try_entry);
    }
    if (first == entries_.size()) continue;
    candidate.filter = Filter::kSuppressed;
    candidate.suppression = first;
    candidate.hides_consequences = entries_[first].hides_consequences;
  }
}

void Suppressions::apply(std::span<Candidate> candidates) const {
  std::vector<size_t> entries(entries_.size());
  std::iota(entries.begin(), entries.end(), 0);
  apply(entries, Fit::kInOrder, candidates);
  // A tail call leaves no frame, so an optimised build can lack a caller that an unused entry names.
  std::set<size_t> used;
  for (const Candidate& candidate : candidates) {
    if (candidate.filter == Filter::kSuppressed) used.insert(candidate.suppression);
  }
  std::erase_if(entries, [&](size_t index) { return used.contains(index) || entries_[index].caller_globs.empty(); });
  apply(entries, Fit::kWithSomeMissing, candidates);
}

void Suppressions::account(std::span<Candidate> candidates, std::span<const Standing> standings,
                           Summary& summary) const {
  std::vector<std::vector<Candidate*>> hidden(entries_.size());
  std::vector<Candidate*> all_hidden;
  for (size_t index = 0; index < candidates.size(); ++index) {
    Candidate& each = candidates[index];
    if (each.filter != Filter::kSuppressed || !can_stand_alone(each, standings[index])) continue;
    hidden[each.suppression].push_back(&each);
    all_hidden.push_back(&each);
  }
  summary.suppressed += group(all_hidden).size();
  for (size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    const size_t hits = group(hidden[index]).size();
    summary.remarks.push_back(hits == 0 ? fmt::format("unused suppression `{}` ({})", entry.written, entry.origin)
                                        : fmt::format("suppression `{}` ({}) hid {}", entry.written, entry.origin,
                                                      rules::counted(hits, "finding")));
  }
}

std::string suppressions_for(const Report& report) {
  Generated messages;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::kNote) continue;
    generate(finding, messages);
    for (const Finding& consequence : finding.consequences) generate(consequence, messages);
  }
  std::string text =
      "# For cuvet --suppressions. With @, a pattern matches only the frame that a finding points at,\n"
      "# and each <- names the next of your functions that calls it.\n";
  for (const auto& [entry, comments] : messages) {
    text += '\n';
    for (const std::string& comment : comments) text += fmt::format("# {}\n", comment);
    text += entry + '\n';
  }
  return text;
}

}  // namespace cuvet::findings
