#include "ui/cli/process_tree.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "trace/reader/proc.h"

namespace cuvet::cli {
namespace {

// The processes or threads in a folder of /proc, each with its `stat`.
std::map<pid_t, std::string> stats_in(const std::string& folder) {
  std::map<pid_t, std::string> stats;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (const pid_t id = std::atoi(entry->path().filename().c_str()); id > 0)
      stats[id] = trace::contents_of(entry->path() / "stat");
  }
  return stats;
}

}  // namespace

std::set<pid_t> process_tree(std::set<pid_t> roots) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& [id, stat] : stats_in("/proc"))
    children.emplace(std::atoi(trace::stat_field(stat, trace::StatField::kParent).c_str()), id);
  for (std::vector<pid_t> unvisited(roots.begin(), roots.end()); !unvisited.empty();) {
    const auto [first, last] = children.equal_range(unvisited.back());
    unvisited.pop_back();
    for (auto child = first; child != last; ++child) {
      if (roots.insert(child->second).second) unvisited.push_back(child->second);
    }
  }
  return roots;
}

// All are stopped first. A process whose parent has died can no longer be found, and one that runs can fork.
void kill_process_tree(const std::set<pid_t>& roots) {
  std::set<pid_t> stopped;
  for (std::set<pid_t> found = roots; found != stopped; found = process_tree(stopped)) {
    for (const pid_t id : found) kill(id, SIGSTOP);
    stopped = found;
  }
  for (const pid_t id : stopped) kill(id, SIGKILL);
}

std::map<uint64_t, CpuTime> cpu_times_in_tree(const std::set<pid_t>& roots) {
  std::map<uint64_t, CpuTime> times;
  for (const pid_t process : process_tree(roots)) {
    for (const auto& [thread, stat] : stats_in("/proc/" + std::to_string(process) + "/task")) {
      const auto seconds = [&text = stat](trace::StatField field) {
        return std::atof(trace::stat_field(text, field).c_str()) / static_cast<double>(sysconf(_SC_CLK_TCK));
      };
      times[static_cast<uint64_t>(thread)] = {seconds(trace::StatField::kUserTime),
                                              seconds(trace::StatField::kSystemTime)};
    }
  }
  return times;
}

}  // namespace cuvet::cli
