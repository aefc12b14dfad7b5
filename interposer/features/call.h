// One intercepted call, while it is being recorded.
#pragma once

#include "interposer/writer/hooked_call.h"

namespace cuvet::interposer {

struct Thread;

struct Call : HookedCall {
  Thread& thread;
  uint32_t stack = 0;  // the id of the caller's stack
  uint32_t image = 0;  // the id of the module image among the arguments, if there is one
};

}  // namespace cuvet::interposer
