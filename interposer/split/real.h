// Reaches the real driver, below the recorder.
#pragma once

// With this definition cuda.h declares every ABI version under its own name, and renames nothing.
#ifndef __CUDA_API_VERSION_INTERNAL
#define __CUDA_API_VERSION_INTERNAL
#endif
#include <cuda.h>

#include <atomic>

#include "interposer/support/loaded_objects.h"

namespace cuvet::split {

using interposer::LoadedObject;

void* driver_symbol(const char* name);

template <class Function>
Function* cached(std::atomic<Function*>& cache, void* (*find)(const char*), const char* name) {
  Function* function = cache.load(std::memory_order_relaxed);
  if (function == nullptr) cache.store(function = reinterpret_cast<Function*>(find(name)));
  return function;
}

}  // namespace cuvet::split

#define CUVET_FOUND_BY(find, name)                   \
  ([] {                                              \
    static std::atomic<decltype(&::name)> cache;     \
    return cuvet::split::cached(cache, find, #name); \
  }())

// The driver's own function. It knows one device, and its calls are not recorded.
#define REAL(name) CUVET_FOUND_BY(cuvet::split::driver_symbol, name)

// The function as the program would call it: recorded, and then mapped.
#define RECORDED(name) CUVET_FOUND_BY(cuvet::interposer::first_symbol, name)
