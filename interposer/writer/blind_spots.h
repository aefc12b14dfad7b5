// Ways in which CUDA calls can go past every hook. They may come up before the process has a trace, so they are kept
// here and written as gaps later.
#pragma once

#include "interposer/writer/writers.h"

namespace cuvet::interposer {

// A library that is opened with RTLD_DEEPBIND binds to the driver's functions instead of ours.
void add_deep_bound_library(const Lock&, const char* path);

bool has_blind_spots();
void write_blind_spots(const Lock&, ProcessWriter& process);

}  // namespace cuvet::interposer
