// The recorder's side of --gpu-timing and --runtime-calls. Both functions do nothing unless libcuvet_cupti.so is
// preloaded too.
#pragma once

namespace cuvet::interposer {

struct Process;

// Call this once the driver is initialised.
void start_gpu_timing(Process& process);

// Call this with each name that the program gives to dlsym. That is the only sign of a profiler that opens CUPTI by
// itself.
void give_way_if_profiler_asks(const char* name);

}  // namespace cuvet::interposer
