// Earlier JSON reports, whose findings are accepted.
#pragma once

#include <map>

#include "analyzer/findings/grouping.h"

namespace cuvet::findings {

class Baseline {
 public:
  struct Callers {
    size_t ways = 0;
    uint64_t count = 0;
  };
  struct Accepted {
    Severity severity = Severity::kNote;
    uint64_t count = 0;              // 0 if unknown
    bool was_shown = false;          // and not only folded under another finding
    bool is_for_any_caller = false;  // the first release wrote no callers and no consequences
    std::map<std::vector<std::string>, Callers> callers;
  };

  // `text` is plain text, and `file` names it in messages. Throws trace::Error.
  void add(std::string_view text, const std::string& file);

  // Filters out the errors and warnings that were as severe before and had the same callers, and counts them as
  // suppressed. The groups have their fingerprints.
  void apply(std::span<const Group> groups, Summary& summary) const;

 private:
  std::map<std::string, Accepted> accepted_;  // by fingerprint
  bool is_given_ = false;
};

}  // namespace cuvet::findings
