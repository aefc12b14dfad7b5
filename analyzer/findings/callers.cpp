#include "analyzer/findings/callers.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/findings/stable_name.h"
#include "analyzer/model/combine.h"

namespace cuvet::findings {
namespace {

struct WayKey {
  std::vector<std::string> functions;
  std::vector<std::string> against;
  std::vector<uint32_t> lines;
  uint64_t instance = 0;

  void add_instance(const Frame& frame) {
    if (!frame.is_python && frame.function.find('<') != std::string::npos)
      instance = model::combine(instance, std::hash<std::string>()(frame.function));
  }
  auto operator<=>(const WayKey&) const = default;
};

WayKey key_of(const Candidate& candidate) {
  WayKey key;
  if (const Frame* own = candidate.place.frame()) key.add_instance(*own);
  for (const Frame* frame : callers_of(candidate.place, candidate.place.location)) {
    key.functions.push_back(caller_name(*frame));
    key.lines.push_back(frame->line);
    key.add_instance(*frame);
  }
  const auto other = std::ranges::find(candidate.related, rules::Role::kOtherSide, &RelatedPlace::role);
  if (other == candidate.related.end() || !other->place.location) return key;
  key.against.push_back(caller_name(*other->place.frame()));
  for (const Frame* frame : callers_of(other->place, other->place.location)) key.against.push_back(caller_name(*frame));
  return key;
}

}  // namespace

std::vector<const Frame*> callers_of(const Place& place, std::optional<size_t> from) {
  std::vector<const Frame*> callers;
  if (!from) return callers;
  const Frame& own = *place.stack[*from];
  for (const auto& frame : std::span(place.stack).subspan(*from + 1)) {
    const auto is_same = [&](const Frame* other) {
      return other->function == frame->function && other->file == frame->file;
    };
    if (frame->party == Party::kUser && !frame->function.empty() && !is_same(&own) &&
        std::ranges::none_of(callers, is_same))
      callers.push_back(frame.get());
  }
  return callers;
}

std::string caller_name(const Frame& frame) {
  const std::string name = stable_name(frame);
  const bool needs_file = (frame.is_python || name == "operator()") && !frame.file.empty();
  return needs_file ? fmt::format("{}:{}", base_name(frame.file), name) : name;
}

std::vector<Way> ways_of(const Group& group) {
  std::map<WayKey, Group> by_key;
  for (Candidate* member : group) {
    if (member->claim.cost.nanoseconds != 0) return {};
    by_key[key_of(*member)].push_back(member);
  }
  std::vector<Way> ways;
  for (auto& [key, members] : by_key) {
    uint64_t bytes = 0;
    for (const Candidate* member : members) bytes += member->claim.bytes.value_or(0);
    ways.push_back({{key.functions, key.against, count_of(members), bytes}, key.instance, std::move(members)});
  }
  return ways;
}

}  // namespace cuvet::findings
