// Earlier JSON reports, whose findings are accepted.
#pragma once

#include <map>

#include "analyzer/findings/grouping.h"

namespace cuvet::findings {

class Baseline {
 public:
  struct Accepted {
    Severity severity = Severity::kNote;
    uint64_t count = 0;      // 0 if unknown
    bool was_shown = false;  // and not only folded under another finding
    std::vector<CallerPath> callers;
  };

  // `text` is plain text, and `file` names it in messages. Throws trace::Error.
  void add(std::string_view text, const std::string& file);

  // Filters out the errors and warnings that were as severe before and had the same callers, and counts them as
  // suppressed. The groups have their fingerprints.
  void apply(std::span<const Group> groups, Summary& summary) const;

  [[nodiscard]] bool has_first_release_entries() const { return !of_first_release_.empty(); }

 private:
  using Entries = std::map<std::string, Accepted>;  // by fingerprint

  Entries entries_;
  // These list no callers and no consequences, and accept any.
  Entries of_first_release_;
  bool is_given_ = false;
};

}  // namespace cuvet::findings
