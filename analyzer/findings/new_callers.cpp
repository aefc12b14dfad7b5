#include "analyzer/findings/new_callers.h"

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>

namespace cuvet::findings {
namespace {

// JSON holds only valid UTF-8, so a name is compared in the form that a report gives it.
std::vector<std::string> as_reported(const std::vector<std::string>& names) {
  using nlohmann::json;
  return json::parse(json(names).dump(-1, ' ', false, json::error_handler_t::replace));
}

bool has_same_functions(const CallerPath& now, const CallerPath& old) {
  return now.functions == old.functions && now.against == old.against;
}

// A tail call leaves no frame, so a function can come and go between two builds of the same code.
bool differ_only_in_length(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return is_subsequence(a, b, std::equal_to()) || is_subsequence(b, a, std::equal_to());
}

// A baseline holds no lines, so a way is recognised by its functions and amounts. The surest signs come first.
using Sign = bool (*)(const CallerPath& now, const CallerPath& old);
constexpr std::array<Sign, 5> kSigns = {
    [](const CallerPath& now, const CallerPath& old) { return now == old; },
    [](const CallerPath& now, const CallerPath& old) { return now.count == old.count && has_same_functions(now, old); },
    // A new caller can hide behind a tail call. Far larger blocks give it away.
    [](const CallerPath& now, const CallerPath& old) {
      constexpr uint64_t kFarLarger = 16;
      const bool is_alike = now.count <= old.count || old.bytes == 0 || now.bytes / now.count / kFarLarger <= old.bytes;
      return is_alike && has_same_functions(now, old);
    },
    [](const CallerPath& now, const CallerPath& old) {
      return now.count <= old.count && differ_only_in_length(now.functions, old.functions) &&
             differ_only_in_length(now.against, old.against);
    },
    // A caller was renamed, or another was the first to reach something that is made only once.
    [](const CallerPath& now, const CallerPath& old) { return now.count == old.count && now.bytes == old.bytes; },
};

bool is_another_instance(const Way& way, const std::list<Way>& known) {
  const auto is_sibling = [&](const Way& other) { return has_same_functions(way.path, other.path); };
  return std::ranges::none_of(known,
                              [&](const Way& other) { return is_sibling(other) && other.instance == way.instance; }) &&
         std::ranges::any_of(known, [&](const Way& other) {
           return is_sibling(other) && way.path.count <= other.path.count && way.path.bytes <= other.path.bytes;
         });
}

}  // namespace

Group with_new_callers(const Group& members, std::span<const CallerPath> accepted) {
  std::list<Way> unknown;
  for (Way& way : ways_of(members)) {
    way.path.functions = as_reported(way.path.functions);
    way.path.against = as_reported(way.path.against);
    unknown.push_back(std::move(way));
  }
  // When in doubt, the way that matters most is left over as the new one.
  unknown.sort([](const Way& a, const Way& b) {
    return std::pair(a.path.bytes, a.path.count) < std::pair(b.path.bytes, b.path.count);
  });

  std::list<CallerPath> unused(accepted.begin(), accepted.end());
  std::list<Way> known;
  for (const Sign sign : kSigns) {
    for (auto next = unknown.begin(); next != unknown.end();) {
      const auto way = next++;
      const auto old = std::ranges::find_if(unused, [&](const CallerPath& each) { return sign(way->path, each); });
      if (old == unused.end()) continue;
      unused.erase(old);
      known.splice(known.end(), unknown, way);
    }
  }
  Group fresh;
  for (const Way& way : unknown) {
    if (!is_another_instance(way, known)) fresh.insert(fresh.end(), way.members.begin(), way.members.end());
  }
  return fresh;
}

}  // namespace cuvet::findings
