// The program that cuvet started and all its descendants, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>

namespace cuvet::cli {

// The roots and all that descend from them.
std::set<pid_t> process_tree(std::set<pid_t> roots);

void kill_process_tree(const std::set<pid_t>& roots);

struct CpuTime {
  double user = 0;  // seconds
  double system = 0;
};
// What the processes of a tree have used so far.
struct Usage {
  std::map<uint64_t, CpuTime> threads;  // by the kernel's id
  double seconds_of_ended = 0;          // threads and children
  double page_faults = 0;
  double bytes_moved = 0;
};
Usage usage_of_tree(const std::set<pid_t>& roots);

bool is_stopped(pid_t process);

}  // namespace cuvet::cli
