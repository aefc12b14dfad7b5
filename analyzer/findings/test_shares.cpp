#include "analyzer/findings/test_shares.h"

#include <algorithm>
#include <map>

namespace cuvet::findings {

Finding TestShare::narrow(Finding finding) const {
  if (count < finding.count)
    finding.details.emplace_back("other tests made the same calls from the same lines; this describes all of them");
  finding.count = count;
  finding.scopes.clear();
  if (!test.empty()) finding.scopes.push_back({trace::ScopeKind::kTest, std::string(test), count});
  return finding;
}

std::vector<TestShare> shares_by_test(const Group& group) {
  if (group.front()->claim.severity == Severity::kNote) return {};
  std::map<std::string_view, Group> by_test;
  uint64_t outside = 0;
  for (Candidate* member : group) {
    // Only one test or fixture runs at a time, so their counts do not overlap.
    uint64_t inside = 0;
    for (const CountInScope& scope : member->scopes) {
      if (scope.kind != trace::ScopeKind::kTest) continue;
      by_test[scope.name].push_back(member);
      inside += scope.count.calls;
    }
    if (inside >= member->count.calls) continue;
    by_test[""].push_back(member);
    outside += member->count.calls - inside;
  }
  if (by_test.size() == by_test.count("")) return {};

  std::map<std::string, uint64_t, std::less<>> counts = {{"", outside}};
  for (const ScopeCount& scope : scopes_of(group)) {
    if (scope.kind == trace::ScopeKind::kTest) counts[scope.name] = scope.count;
  }
  std::vector<TestShare> shares;
  shares.reserve(by_test.size());
  for (const auto& [test, members] : by_test)
    shares.push_back({test, members, std::min(counts.find(test)->second, count_of(members))});
  return shares;
}

}  // namespace cuvet::findings
