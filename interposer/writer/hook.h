// A hook ties one real function, in one loaded library, to its description.
#pragma once

#include "interposer/support/driver.h"
#include "interposer/support/thread_stack.h"
#include "trace/library_api.h"

namespace cuvet::interposer {

struct Hook {
  const void* real;
  const trace::FunctionSpec* function;  // null for a library's function, and for one newer than this build
  const Driver* driver;                 // null for the other libraries, and while no driver is loaded
  trace::Route route;
  ArgumentPlaces places;
  uint8_t kernel_argument;  // or kNoArgument
  bool has_outputs;
  bool is_work;                                    // it puts a launch, copy, memset, record or wait into a stream
  bool is_split;                                   // `real` belongs to the library of --split-gpu
  uint32_t small_getter;                           // kSmallGetterCount if it is none
  uint32_t number;                                 // its place in the table of hooks
  const trace::LibraryFunction* library_function;  // set for a function of libraries.txt
  uintptr_t library_base;
  char unknown_name[64];

  [[nodiscard]] const uint64_t* argument(const Frame& frame, size_t index) const {
    return frame.words() + places.word[index];
  }
  [[nodiscard]] uint64_t invoke(const Frame& frame) const { return invoke_real(real, frame, places.stack_words); }
};

// The stub that leads to this hook.
inline void* thunk_of(const Hook& hook) { return const_cast<char*>(cuvet_thunks) + hook.number * kStubSize; }

}  // namespace cuvet::interposer
