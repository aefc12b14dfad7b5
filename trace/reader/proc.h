// What this host says about the processes that run on it.
#pragma once

#include <string>

#include "trace/reader/definitions.h"

namespace cuvet::trace {

// Nanoseconds on the clock that stamps calls.
uint64_t monotonic_now();

// Empty if the file cannot be read.
std::string contents_of(const std::string& path);

// The fields of /proc/PID/stat, by their numbers in proc(5).
enum class StatField : uint8_t {
  kState = 3,
  kParent = 4,
  kMinorFaults = 10,
  kMajorFaults = 12,
  kUserTime = 14,
  kSystemTime = 15,
  kChildrensUserTime = 16,
  kChildrensSystemTime = 17,
  kStartTime = 22,
};
std::string stat_field(std::string_view stat, StatField field);

// Whether the process that wrote these properties is running on this host.
bool is_running(const Definitions& definitions);
bool is_of_this_host(const Definitions& definitions);

}  // namespace cuvet::trace
