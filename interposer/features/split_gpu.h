// The recorder's side of --split-gpu.
#pragma once

#include "interposer/support/split_link.h"
#include "interposer/writer/hook.h"

namespace cuvet::interposer {

// Null unless libcuvet_split.so is preloaded too.
const SplitLink* split_link();

// What stands in for this function of the runtime or of NVML, if anything does.
void* split_export(const char* name);

// Points the hook at the library's function if the driver's needs mapping, and returns whether it did.
bool bind_to_split(Hook& hook);

// Call this before each call through such a hook.
void note_split_caller(uintptr_t return_address);

}  // namespace cuvet::interposer
