// A hook ties one real function, in one loaded library, to its description.
#pragma once

#include <cuda.h>

#include <atomic>

#include "interposer/record/small_getters.h"
#include "interposer/support/loaded_objects.h"
#include "interposer/x86_64.h"

namespace cuvet::interposer {

// The driver functions that the recorder calls for itself. Each is null if the driver lacks it.
struct Driver {
  uintptr_t base;
  CUresult (*get_current)(CUcontext*);
  CUresult (*get_device)(CUdevice*);
  CUresult (*primary_state)(CUdevice, unsigned*, int*);
  CUresult (*version)(int*);
  CUresult (*device_count)(int*);
  CUresult (*device_name)(char*, int, CUdevice);
  CUresult (*device_uuid)(CUuuid*, CUdevice);
  CUresult (*device_attribute)(int*, CUdevice_attribute, CUdevice);
  CUresult (*function_name)(const char**, uint64_t);
  CUresult (*kernel_name)(const char**, uint64_t);
  CUresult (*function_parameter)(uint64_t, size_t, size_t*, size_t*);
  CUresult (*kernel_parameter)(uint64_t, size_t, size_t*, size_t*);
  CUresult (*synchronize)(uint64_t);
  CUresult (*register_log)(void (*)(void*, int, char*, size_t), void*, void**);
};

struct Hook {
  const void* real;
  const trace::FunctionSpec* function;  // null for a function newer than this build
  const Driver* driver;                 // null for the other libraries, and while no driver is loaded
  trace::Route route;
  ArgumentPlaces places;
  uint8_t plain_inputs;     // how many of the first fields are the unsigned arguments of the same number
  uint32_t wide_inputs;     // a bit for each of them that has 64 bits and not 32
  uint8_t kernel_argument;  // or kNoArgument
  bool has_outputs;
  bool is_work;           // it puts a launch, copy, memset, record or wait into a stream
  uint32_t small_getter;  // kSmallGetterCount if it is none
  char unknown_name[64];

  [[nodiscard]] const uint64_t* argument(const Frame& frame, size_t index) const {
    return frame.words() + places.word[index];
  }
  [[nodiscard]] uint64_t invoke(const Frame& frame) const { return cuvet_invoke(real, &frame, places.stack_words); }
};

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

inline uint32_t number_of(const Hook& hook) { return static_cast<uint32_t>(&hook - hooks); }

inline void* thunk_of(const Hook& hook) { return const_cast<char*>(cuvet_thunks) + number_of(hook) * kStubSize; }

// What to hand to the program in place of `real`. With no `function`, calls only leave a gap named `name`.
void* thunk_for(void* real, const trace::FunctionSpec* function, trace::Route route, const char* name);

// The first export of this name, or null.
const trace::ExportSpec* find_export(const char* symbol);
bool is_export_stub(const void* address);
// After a library has been unloaded.
void forget_unloaded();

inline bool is_driver(const LoadedObject& object) {
  return !object.is_cuvet() && object.symbol("cuInit") != nullptr && object.symbol("cuCtxGetCurrent") != nullptr;
}

// Whether a name looks like a driver function's: "cu" and a capital.
inline bool looks_like_driver_name(const char* name) {
  return name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

}  // namespace cuvet::interposer
