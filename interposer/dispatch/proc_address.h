#pragma once

#include "interposer/dispatch/hooks.h"

namespace cuvet::interposer {

// Call this after a successful cuGetProcAddress. It replaces the pointer that was handed out with one that leads to a
// hook.
void wrap_proc_address(const Hook& hook, const Frame& frame);

}  // namespace cuvet::interposer
