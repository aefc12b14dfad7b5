// Folds consequences under their causes, so that one cause gives one finding.
#pragma once

#include "analyzer/findings/candidates.h"

namespace cuvet::findings {

struct Standing {
  enum class Kind : uint8_t {
    kOwn,     // a finding of its own, unless it is filtered out itself
    kFolded,  // part of a cause that is shown
    kGone,    // the same bug as one that the user has hidden
  };
  Kind kind = Kind::kOwn;
  size_t cause = 0;
};

// One for each candidate. A cause that is filtered out hides nothing but other views of the very same bug.
std::vector<Standing> fold(std::span<const Candidate> candidates);

// Whether it would be shown if its cause were hidden.
inline bool can_stand_alone(const Candidate& candidate, const Standing& standing) {
  return standing.kind == Standing::Kind::kOwn ||
         (standing.kind == Standing::Kind::kFolded && candidate.tie != rules::Tie::kSameBug &&
          candidate.same_bug_as.empty());
}

}  // namespace cuvet::findings
