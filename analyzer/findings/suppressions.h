// `rule:pattern` lines that hide findings. docs/ci.md describes them.
#pragma once

#include <functional>

#include "analyzer/findings/grouping.h"

namespace cuvet::findings {

class Suppressions {
 public:
  // Gives the rule that a written name means, or throws trace::Error.
  using RuleNamer = std::function<std::string_view(std::string_view)>;

  // `text` is plain text, and `file` names it in messages. Throws trace::Error with the file and the line.
  void add(std::string_view text, const std::string& file, const RuleNamer& rule_named);

  // Filters out the errors and warnings that match. Each stack is judged by itself: a pattern that names one caller of
  // a function must not hide its other callers.
  void apply(std::span<Candidate> candidates) const;

  // Says what each entry hid, and which are unused.
  void account(std::span<Candidate> candidates, std::span<const Standing> standings, Summary& summary) const;

 private:
  // How the entry's callers must fit those of a place.
  enum class Fit : uint8_t { kInOrder, kWithSomeMissing };

  struct Side;

  struct Entry {
    std::string origin;  // file:line
    std::string written;
    std::string rule;  // empty for any
    std::string glob;
    bool is_for_own_frame = false;
    std::vector<std::string> caller_globs;  // innermost first

    bool hides_consequences = false;

    void set_pattern(std::string_view pattern);
    [[nodiscard]] bool covers_callers(const std::vector<const Frame*>& callers, Fit fit) const;
    [[nodiscard]] bool covers(const Side& side, Fit fit) const;
  };

  // Filters each candidate by the first of these entries that covers it.
  void apply(const std::vector<size_t>& entries, Fit fit, std::span<Candidate> candidates) const;

  std::vector<Entry> entries_;
};

// A file of entries that hides the report's errors and warnings, and as little else as it can.
std::string suppressions_for(const Report& report);

}  // namespace cuvet::findings
