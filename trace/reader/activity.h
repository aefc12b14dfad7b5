// The GPU's own times, which a trace holds if it was recorded with --gpu-timing.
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

// Whether CUPTI was recording in this process.
bool has_gpu_timing(const ProcessTrace& trace);

// The spans do not come in order of time. This stops quietly at damage, which reading the calls reports.
void for_each_gpu_span(ProcessTrace& trace, const std::function<void(const GpuSpan&)>& callback);

}  // namespace cuvet::trace
