// The driver's JIT says what is wrong only into a buffer that the caller provides, and few programs provide one. So
// after a failure the same inputs are compiled once more, in a link state of the recorder's own that has such a buffer.
#pragma once

#include "interposer/features/call.h"

namespace cuvet::interposer {

// Frees the kept inputs of a link state or library that the call destroys.
void jit_log_before(Call& call);
// Keeps the inputs of a call that succeeded, or records the log of one that failed.
void jit_log_after(Call& call, int result);

}  // namespace cuvet::interposer
