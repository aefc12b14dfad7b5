#include "analyzer/findings/ranks.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "trace/launchers.h"

namespace cuvet::findings {
namespace {

// Gives "0, 4-7" for the ranks below `size` that are not among `present`.
std::string gaps_between(std::set<uint32_t> present, uint32_t size) {
  constexpr size_t kMostShown = 8;
  present.insert(size);
  std::string text;
  size_t shown = 0;
  uint32_t first = 0;
  for (const uint32_t next : present) {
    if (first < next) {
      if (shown++ == kMostShown) return text + " and others";
      text += fmt::format("{}{}", text.empty() ? "" : ", ", first);
      if (first + 1 < next) text += fmt::format("-{}", next - 1);
    }
    first = next + 1;
  }
  return text;
}

}  // namespace

void add_rank(const trace::Definitions& definitions, ProcessSummary& process) {
  const std::string_view text = definitions.property(trace::kRankProperty);
  const std::optional<uint32_t> rank = trace::parse_rank(text);
  if (rank) {
    process.rank = std::to_string(*rank);
    process.world_size = trace::parse_world_size(definitions.property(trace::kWorldSizeProperty), *rank).value_or(0);
    process.job = definitions.number_property(trace::kJobProperty);
  }
  // Earlier releases recorded the rank without checking it.
  const std::string_view ignored =
      !rank && !text.empty() ? "the rank" : definitions.property(trace::kIgnoredVariableProperty);
  if (!ignored.empty())
    process.remarks.push_back(fmt::format("{} in the environment has an impossible value, and was ignored", ignored));
}

void note_missing_ranks(Summary& summary) {
  std::map<uint32_t, std::map<uint64_t, std::set<uint32_t>>> by_size_and_job;
  for (const ProcessSummary& process : summary.processes) {
    if (process.world_size != 0)
      by_size_and_job[process.world_size][process.job].insert(*trace::parse_rank(process.rank));
  }
  std::set<std::pair<uint32_t, std::set<uint32_t>>> jobs;
  for (auto& [size, by_job] : by_size_and_job) {
    // A program may change its launcher's variables in some ranks. They tell jobs apart only if some job shows, by
    // being whole, that they stay the same.
    const bool are_apart =
        std::ranges::any_of(by_job, [all = size](const auto& job) { return job.second.size() == all; });
    std::set<uint32_t> together;
    for (auto& [job, ranks] : by_job) are_apart ? void(jobs.emplace(size, ranks)) : together.merge(ranks);
    if (!are_apart) jobs.emplace(size, together);
  }
  for (const auto& [size, ranks] : jobs) {
    if (ranks.size() == size) continue;
    const bool is_one = ranks.size() + 1 == size;
    summary.is_complete = false;
    summary.remarks.push_back(fmt::format(
        "gap: {} {} of {} {} missing: {} made no CUDA call, or did not record into this trace",
        is_one ? "rank" : "ranks", gaps_between(ranks, size), size, is_one ? "is" : "are", is_one ? "it" : "they"));
  }
}

}  // namespace cuvet::findings
