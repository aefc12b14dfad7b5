#include "ui/cli/process_tree.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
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

Usage usage_of_tree(const std::set<pid_t>& roots) {
  using enum trace::StatField;
  const auto number = [](const std::string& stat, trace::StatField field) {
    return std::atof(trace::stat_field(stat, field).c_str());
  };
  const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
  Usage usage;
  for (const pid_t process : process_tree(roots)) {
    const std::string folder = "/proc/" + std::to_string(process);
    const std::string whole = trace::contents_of(folder + "/stat");
    usage.page_faults += number(whole, kMinorFaults) + number(whole, kMajorFaults);
    for (const auto field : {kUserTime, kSystemTime, kChildrensUserTime, kChildrensSystemTime})
      usage.seconds_of_ended += number(whole, field) / ticks;
    for (const auto& [thread, stat] : stats_in(folder + "/task")) {
      const CpuTime time{number(stat, kUserTime) / ticks, number(stat, kSystemTime) / ticks};
      usage.threads[static_cast<uint64_t>(thread)] = time;
      usage.seconds_of_ended -= time.user + time.system;
    }
    std::ifstream counters(folder + "/io");
    std::string name;
    for (double bytes = 0; counters >> name >> bytes;)
      usage.bytes_moved += name == "rchar:" || name == "wchar:" ? bytes : 0;
  }
  return usage;
}

bool is_stopped(pid_t process) {
  const std::string stat = trace::contents_of("/proc/" + std::to_string(process) + "/stat");
  const std::string state = trace::stat_field(stat, trace::StatField::kState);
  return state == "T" || state == "t";
}

}  // namespace cuvet::cli
