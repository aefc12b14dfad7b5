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
// Of each thread in the tree, by the kernel's id of it.
std::map<uint64_t, CpuTime> cpu_times_in_tree(const std::set<pid_t>& roots);

}  // namespace cuvet::cli
