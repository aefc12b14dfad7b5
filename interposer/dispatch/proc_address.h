#pragma once

#include "interposer/dispatch/hooks.h"

namespace cuvet::interposer {

// After a successful cuGetProcAddress: replaces the pointer that it handed out with a thunk.
void wrap_proc_address(const Hook& hook, const Frame& frame);

}  // namespace cuvet::interposer
