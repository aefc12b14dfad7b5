// What a trace holds besides calls: the GPU's own times (--gpu-timing) and the program's NVTX ranges.
#pragma once

#include <functional>

#include "trace/reader/process_trace.h"

namespace cuvet::trace {

// Times are nanoseconds of CLOCK_MONOTONIC, like those of calls.
struct GpuSpan {
  enum class Kind : uint8_t { kKernel = 0, kCopy = 1, kMemset = 2 };

  uint64_t start, end;
  // The thread and `enter` time of the call that caused it, both 0 if unknown. A graph launch causes many spans.
  uint32_t thread;
  uint64_t call_enter;
  int device;
  Kind kind;
  uint32_t name;  // a string: a kernel's mangled name, or the direction of a copy
};

struct NvtxRange {
  static constexpr uint64_t kNeverEnded = UINT64_MAX;

  uint64_t start, end;  // `end` is kNeverEnded if the process or the trace ended first
  uint32_t thread;      // the one that began it
  uint32_t name;        // a string
  bool nests;           // it was pushed, and not popped before a later one; such ranges of a thread never cross
};

// Whether CUPTI was recording in this process.
bool has_gpu_timing(const ProcessTrace& trace);

// Spans and ranges do not come in order of time. Both functions stop quietly at damage, since reading the calls reports
// it.
void for_each_gpu_span(ProcessTrace& trace, const std::function<void(const GpuSpan&)>& callback);
void for_each_range(ProcessTrace& trace, const std::function<void(const NvtxRange&)>& callback);

}  // namespace cuvet::trace
