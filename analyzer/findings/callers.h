// The ways in which the user's code reaches a finding's line. A wrapper's line is the same for all its callers, so
// baselines and suppressions tell its bugs apart by these.
#pragma once

#include "analyzer/findings/grouping.h"

namespace cuvet::findings {

// The user's named frames outside the one at `from`, innermost first. A function that recurs is listed once.
std::vector<const Frame*> callers_of(const Place& place, std::optional<size_t> from);

// The stable name. Lambdas and Python's functions have the same names in many files, so they get "FILE:" in front.
std::string caller_name(const Frame& frame);

// Whether `part` is `whole` with some elements left out.
template <class Part, class Whole, class Equal>
bool is_subsequence(const Part& part, const Whole& whole, Equal equal) {
  size_t found = 0;
  for (const auto& each : whole) found += found < part.size() && equal(part[found], each) ? 1 : 0;
  return found == part.size();
}

// The candidates that come through the same lines.
struct Way {
  CallerPath path;
  uint64_t instance = 0;  // tells apart the instances of the templates on the way
  Group members;
};

// There is none for a slow pattern, whose callers vary with the timing.
std::vector<Way> ways_of(const Group& group);

}  // namespace cuvet::findings
