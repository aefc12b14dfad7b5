// Decides who sees the parts. NVIDIA's runtime and libraries also reach the driver through private tables, which
// cannot be mapped, and the runtime does not start if the two ways disagree. So all such code is told the truth.
#pragma once

#include "interposer/split/real.h"

namespace cuvet::split {

enum class View : uint8_t {
  kParts,
  // The shared runtime, whose own functions are mapped from above, and libraries that work in the current context.
  kOneDevice,
  // A module with a static runtime. It also gets all of the GPU's memory.
  kUnsplit,
};

// That of the driver call in progress on this thread.
View view();
View view_of(uintptr_t address);

// A function of the runtime or of NVML, from the library that the caller was linked against, or else from the first
// that has it. `name` must be a literal.
void* library_symbol(uintptr_t caller, const char* name);

// See SplitLink.
const char* note_caller(uintptr_t return_address);
void forget_addresses();

}  // namespace cuvet::split
