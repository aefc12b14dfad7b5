// The recorder's side of --gpu-timing. Both functions do nothing unless libcuvet_cupti.so is preloaded too.
#pragma once

namespace cuvet::interposer {

struct Process;

// Once the driver is initialised.
void start_gpu_timing(Process& process);

// For each name that the program asks dlsym for: a profiler that opens CUPTI by itself shows in no other way.
void give_way_if_profiler_asks(const char* name);

}  // namespace cuvet::interposer
