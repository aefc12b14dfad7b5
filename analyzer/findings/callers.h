// The ways in which the user's code reaches a finding's line. A wrapper's line is the same for all its callers, so
// baselines and suppressions tell its bugs apart by these.
#pragma once

#include "analyzer/findings/grouping.h"

namespace cuvet::findings {

// The user's named frames outside the place's own, innermost first. A function that recurs is listed once.
std::vector<const Frame*> callers_of(const Place& place);

// Whether `part` is `whole` with some elements left out.
template <class Part, class Whole, class Equal>
bool is_subsequence(const Part& part, const Whole& whole, Equal equal) {
  size_t found = 0;
  for (const auto& each : whole) found += found < part.size() && equal(part[found], each) ? 1 : 0;
  return found == part.size();
}

// The candidates that come through the same functions.
struct Route {
  // For each instance of the templates among those functions, the candidates that also come through the same lines.
  std::vector<std::vector<Group>> instances;

  // How many sequences of lines lead through the functions. Another instance of a template is no further way.
  [[nodiscard]] size_t ways() const;
  [[nodiscard]] uint64_t count() const;
};

// By the stable names of the functions. There is none for a slow pattern, whose callers vary with the timing.
std::map<std::vector<std::string>, Route> routes_of(const Group& group);

}  // namespace cuvet::findings
