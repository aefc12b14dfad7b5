// For the functions that the library exports in place of those of the shared CUDA runtime and of NVML.
#pragma once

#include "interposer/split/callers.h"

namespace cuvet::split {

// cudaErrorNotSupported. NVML takes any number that it does not know for an unknown error.
inline constexpr int kNoSuchFunction = 801;

// The real library behind one call of the program's. Both libraries return an int-sized status that is 0 for success.
class Library {
 public:
  explicit Library(const void* return_address) : caller_(reinterpret_cast<uintptr_t>(return_address)) {}

  [[nodiscard]] uintptr_t caller() const { return caller_; }

  // The arguments must have the types that the function declares.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    void* function = library_symbol(caller_, name);
    return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : kNoSuchFunction;
  }

 private:
  uintptr_t caller_;
};

}  // namespace cuvet::split

#define CALLERS_LIBRARY cuvet::split::Library(__builtin_return_address(0))
