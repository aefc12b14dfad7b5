// Ways in which CUDA calls can go past every hook. They may come up before the process has a trace, so they are kept
// here and written as gaps later.
#pragma once

#include "interposer/writer/writers.h"

namespace cuvet::interposer {

// A library that is opened with RTLD_DEEPBIND binds to the driver's functions instead of ours.
void add_deep_bound_library(const Lock&, const char* path);

// The libraries of a namespace that dlmopen makes do not see this one, so a driver among them is called directly.
void add_namespace(const Lock&);
// Takes a while if add_namespace() has been called.
bool has_driver_in_other_namespace(const Lock&);

// Says that the program was handed a real function, since no hook was left for it.
void note_out_of_hooks(const Lock&);

// Says that the program has a way to destroy a library's handles that leads through no hook.
void note_unseen_handle_release(const Lock&);

bool has_blind_spots();
// Unless `is_last_chance`, it looks into the namespaces only once after each dlmopen.
void write_blind_spots(const Lock&, ProcessWriter& process, bool is_last_chance = false);

}  // namespace cuvet::interposer
