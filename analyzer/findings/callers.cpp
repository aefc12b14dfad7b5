#include "analyzer/findings/callers.h"

#include <algorithm>

#include "analyzer/findings/stable_name.h"
#include "analyzer/model/combine.h"

namespace cuvet::findings {

std::vector<const Frame*> callers_of(const Place& place) {
  std::vector<const Frame*> callers;
  if (!place.location) return callers;
  const std::string& own = place.frame()->function;
  for (const auto& frame : std::span(place.stack).subspan(*place.location + 1)) {
    if (frame->party != Party::kUser || frame->function.empty() || frame->function == own) continue;
    if (std::ranges::find(callers, frame->function, &Frame::function) == callers.end()) callers.push_back(frame.get());
  }
  return callers;
}

size_t Route::ways() const {
  size_t most = 0;
  for (const std::vector<Group>& instance : instances) most = std::max(most, instance.size());
  return most;
}

uint64_t Route::count() const {
  uint64_t total = 0;
  for (const std::vector<Group>& instance : instances) {
    for (const Group& way : instance) total += count_of(way);
  }
  return total;
}

std::map<std::vector<std::string>, Route> routes_of(const Group& group) {
  using Lines = std::vector<uint32_t>;
  std::map<std::vector<std::string>, std::map<uint64_t, std::map<Lines, Group>>> sorted;
  for (Candidate* member : group) {
    if (member->claim.cost.nanoseconds != 0) return {};
    const std::hash<std::string> hash;
    std::vector<std::string> functions;
    Lines lines;
    uint64_t instance = member->place.location ? hash(member->place.frame()->function) : 0;
    for (const Frame* frame : callers_of(member->place)) {
      functions.push_back(stable_name(*frame));
      lines.push_back(frame->line);
      instance = model::combine(instance, hash(frame->function));
    }
    sorted[functions][instance][lines].push_back(member);
  }
  std::map<std::vector<std::string>, Route> routes;
  for (auto& [functions, instances] : sorted) {
    for (auto& [instance, ways] : instances) {
      std::vector<Group>& listed = routes[functions].instances.emplace_back();
      for (auto& [lines, members] : ways) listed.push_back(std::move(members));
    }
  }
  return routes;
}

}  // namespace cuvet::findings
