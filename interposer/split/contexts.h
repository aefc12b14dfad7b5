// Which part each context stands on.
#pragma once

#include "interposer/split/real.h"

namespace cuvet::split {

// Passes on the result of a call that creates a context, and remembers the context's part.
CUresult note_context(CUresult result, const CUcontext* context, CUdevice device);

// These give 0 for what is not known to be elsewhere.
int part_of(CUcontext context);
int part_of(CUstream stream);
CUcontext current_context();

// The primary context of a part, or null if it is not active.
CUcontext active_primary(CUdevice device);

// cuCtxGetDevice and cuDevicePrimaryCtxGetState, answered with the parts whoever asks.
CUresult current_part(CUdevice* device);
CUresult primary_state(CUdevice device, unsigned* flags, int* is_active);

}  // namespace cuvet::split
