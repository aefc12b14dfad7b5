// Where a process's time and memory went. Its size does not depend on the number of calls.
#pragma once

#include <map>

#include "analyzer/findings/report.h"
#include "analyzer/profile/sink.h"

namespace cuvet::profile {

struct FunctionTotal {
  std::string name;
  uint64_t calls = 0;
  uint64_t failed = 0;
  bool is_timed = false;  // plain getters are not
  uint64_t time = 0;
  uint64_t longest = 0;
};

struct KernelTotal {
  std::string name;  // for people
  std::string symbol;
  uint64_t launches = 0;  // those in graphs too
  uint64_t time = 0;      // in the calls that launched it
  uint64_t gpu_time = 0;
};

struct CopyTotal {
  std::string_view direction;
  uint64_t copies = 0;
  uint64_t bytes = 0;
  uint64_t pageable_bytes = 0;
  uint64_t time = 0;
};

struct RangeTotal {
  std::string name;
  uint64_t count = 0;
  uint64_t time = 0;
};

struct GpuTime {
  uint64_t busy = 0;
  uint64_t idle = 0;  // between its first and its last work
};

struct CallSite {
  std::string call;                      // as the user wrote it; empty for "all the others"
  std::optional<findings::Frame> frame;  // the user's own
  std::string_view owner;                // the library that made the call, if any
};

struct Holder {
  CallSite site;
  uint64_t bytes = 0;
  uint64_t blocks = 0;
};

struct FlameBox {
  uint32_t depth = 0;
  findings::Frame frame;
  uint64_t bytes = 0;
  uint64_t count = 0;
};

// Of a device's blocks, or of the pieces in them.
struct DeviceMemory {
  int device = kHost;
  uint64_t allocations = 0;
  uint64_t peak_bytes = 0;
  uint64_t peak_call = 0;
  uint64_t peak_time = 0;
  uint64_t exit_bytes = 0;  // with what a context took along when it ended
  std::vector<Holder> at_peak;
  std::vector<Holder> at_exit;
  std::vector<FlameBox> stacks_at_peak;
  std::string_view noun = "block";
};

struct ContextUse {
  std::string name;
  int device = kHost;
  bool is_primary = false;
  bool is_alive = true;
  std::optional<CallSite> opened_by;
  uint64_t work = 0;  // launches, copies and memsets
};

// Each list has its largest entry first, but for memory and contexts, which are in their natural order.
struct Profile {
  findings::ProcessSummary process;
  uint64_t start = 0;
  uint64_t first_call = 0;
  uint64_t end = 0;
  uint64_t time = 0;  // inside calls, on all threads together
  bool has_gpu_timing = false;
  std::vector<FunctionTotal> functions;
  std::vector<KernelTotal> kernels;
  std::vector<CopyTotal> copies;
  std::vector<RangeTotal> ranges;
  std::map<int, GpuTime> gpu_times;
  std::vector<DeviceMemory> memory;
  std::map<int, DeviceMemory> pieces;  // by device
  std::vector<ContextUse> contexts;
  uint64_t contexts_left_out = 0;
};

// A query that finds work unfinished has not failed.
bool is_failure(const trace::Call& call);

// Replays a process. Throws trace::Error.
Profile profile_of(const trace::TraceSource& source, symbols::ProgramFiles& files, Sink& sink);

// For each process, what its own clock showed when the run began. It may wrap around.
std::vector<uint64_t> time_origins(const trace::Trace& trace);
// The time from an origin; 0 for one before it.
inline uint64_t since(uint64_t origin, uint64_t time) { return time - origin > INT64_MAX ? 0 : time - origin; }

}  // namespace cuvet::profile
