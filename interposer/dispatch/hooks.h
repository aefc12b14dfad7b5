// The table of hooks. It binds exported stubs to real functions, and makes the stubs that look-ups hand out.
#pragma once

#include "interposer/writer/hook.h"

namespace cuvet::interposer {

extern Hook hooks[kThunkCount];
extern std::atomic<const Hook*> hooks_of_exports[kFirstThunk];

const Hook* resolve_export(uint32_t stub, uintptr_t caller);

// The hook behind a stub; null if no loaded library has the function.
inline const Hook* hook_of(uint32_t stub, uintptr_t caller) {
  if (stub >= kFirstThunk) [[likely]]
    return &hooks[stub - kFirstThunk];
  const Hook* hook = hooks_of_exports[stub].load(std::memory_order_acquire);
  return hook != nullptr ? hook : resolve_export(stub, caller);
}

// The pointer to hand to the program in place of `real`. If `function` is null, calls are not recorded, and the first
// leaves a gap named `name`.
void* thunk_for(void* real, const trace::FunctionSpec* function, trace::Route route, const char* name);

// The same for a function of trace/libraries.txt, which lies in `library`. Null if no hook is left.
void* thunk_for(const Lock&, const void* real, const trace::LibraryFunction& function, const LoadedObject& library);

// Null unless the address is a stub that thunk_for() made.
const Hook* hook_of_thunk(const void* address);
bool is_export_stub(const void* address);
// Call this after a library has been unloaded. Exported stubs then look for their real functions again.
void forget_unloaded();

}  // namespace cuvet::interposer
