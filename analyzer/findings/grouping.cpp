#include "analyzer/findings/grouping.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "analyzer/findings/stable_name.h"

namespace cuvet::findings {
namespace {

// Adds up the counts of candidates, of which siblings may have counted the same calls.
class CallCounter {
 public:
  void add(const Candidate& candidate, rules::Count count) {
    rules::Count& sum = by_siblings_[{candidate.place.call.process, candidate.siblings}];
    sum.calls = std::max(sum.calls, count.calls);
    sum.own += count.own;
  }

  [[nodiscard]] uint64_t calls() const {
    uint64_t total = 0;
    for (const auto& [siblings, sum] : by_siblings_) total += std::max(sum.calls, sum.own);
    return total;
  }

 private:
  std::map<std::pair<size_t, uint32_t>, rules::Count> by_siblings_;
};

auto rank_of(const Group& group) {
  uint64_t saving = 0;
  for (const Candidate* member : group) saving += member->claim.cost.saving;
  const Candidate& first = *group.front();
  return std::tuple(-static_cast<int>(first.claim.severity), first.claim.cost.nanoseconds != 0, ~saving,
                    first.place.call.process, first.place.call.index);
}

// FNV-1a, whose value must never change: baselines hold it.
uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return hash;
}

}  // namespace

std::vector<Group> group(std::span<Candidate* const> candidates) {
  std::vector<Group> groups;
  std::map<std::tuple<uint64_t, std::string_view, Severity, std::string_view>, size_t> positions;
  for (Candidate* candidate : candidates) {
    const rules::Claim& claim = candidate->claim;
    const auto [position, is_new] =
        positions.try_emplace({candidate->place.line_id(), claim.rule, claim.severity, claim.subject}, groups.size());
    if (is_new) groups.emplace_back();
    groups[position->second].push_back(candidate);
  }
  std::multimap<decltype(rank_of({})), Group*> ranked;
  for (Group& each : groups) ranked.emplace(rank_of(each), &each);
  std::vector<Group> sorted;
  sorted.reserve(groups.size());
  for (const auto& [rank, each] : ranked) sorted.push_back(std::move(*each));
  return sorted;
}

rules::Claim claim_of(const Group& group) {
  rules::Claim claim = group.front()->claim;
  for (const Candidate* other : std::span(group).subspan(1)) claim.merge(other->claim);
  return claim;
}

uint64_t count_of(const Group& group) {
  CallCounter counter;
  for (const Candidate* member : group) counter.add(*member, member->count);
  return counter.calls();
}

std::vector<ScopeCount> scopes_of(const Group& group) {
  std::vector<ScopeCount> scopes;
  std::map<std::pair<trace::ScopeKind, std::string_view>, CallCounter> counters;
  for (const Candidate* member : group) {
    for (const CountInScope& scope : member->scopes) {
      const auto [counter, is_new] = counters.try_emplace({scope.kind, scope.name});
      if (is_new) scopes.push_back({scope.kind, scope.name});
      counter->second.add(*member, scope.count);
    }
  }
  for (ScopeCount& scope : scopes) scope.count = counters.at({scope.kind, scope.name}).calls();
  return scopes;
}

// Nothing in a fingerprint changes with a rebuild, another directory or lines added above. Like findings in one
// function are numbered from the top, so that one more of them is one new fingerprint. Those that are folded, or that
// come out of vendored code, are numbered last, so that the others keep the numbers that the first release gave them.
std::vector<Group> add_fingerprints(std::span<Candidate> candidates, std::span<const Standing> standings) {
  const auto is_folded = [&](const Candidate* each) {
    return standings[static_cast<size_t>(each - candidates.data())].kind != Standing::Kind::kOwn;
  };
  std::vector<Candidate*> wanted;
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (candidates[index].filter == Filter::kNone && can_stand_alone(candidates[index], standings[index]))
      wanted.push_back(&candidates[index]);
  }
  std::ranges::stable_sort(wanted, {}, is_folded);
  std::vector<Group> groups = group(wanted);

  std::map<std::string, std::multimap<std::tuple<bool, bool, uint32_t, uint64_t>, const Group*>> alike;
  for (const Group& each : groups) {
    const Candidate& first = *each.front();
    const Frame none;
    const Frame& at = first.place.frame() != nullptr ? *first.place.frame() : none;
    alike[fmt::format("{}\n{}\n{}\n{}\n{}", first.claim.rule, first.claim.subject, first.place.call.function,
                      base_name(at.file.empty() ? at.module : at.file), stable_name(at))]
        .emplace(std::tuple(is_folded(&first), first.place.location != first.place.inner_location, at.line, at.offset),
                 &each);
  }
  for (const auto& [key, by_position] : alike) {
    size_t number = 0;
    for (const auto& [position, each] : by_position) {
      const std::string fingerprint = fmt::format("{:016x}", stable_hash(fmt::format("{}\n{}", key, number++)));
      for (Candidate* member : *each) member->fingerprint = fingerprint;
    }
  }
  return groups;
}

void add_first_release_fingerprints(std::span<Candidate> candidates, std::span<const Standing> standings) {
  std::vector<std::optional<size_t>> locations;
  locations.reserve(candidates.size());
  for (Candidate& each : candidates) locations.push_back(std::exchange(each.place.location, each.place.inner_location));
  add_fingerprints(candidates, standings);
  for (size_t index = 0; index < candidates.size(); ++index) {
    candidates[index].place.location = locations[index];
    candidates[index].first_release_fingerprint = std::exchange(candidates[index].fingerprint, {});
  }
}

}  // namespace cuvet::findings
