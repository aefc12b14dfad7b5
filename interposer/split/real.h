// Reaches the real driver, below the recorder.
#pragma once

// With this definition cuda.h declares every ABI version under its own name, and renames nothing.
#ifndef __CUDA_API_VERSION_INTERNAL
#define __CUDA_API_VERSION_INTERNAL
#endif
#include <cuda.h>

#include "interposer/support/loaded_objects.h"

namespace cuvet::split {

using interposer::LoadedObject;

void* driver_symbol(const char* name);

}  // namespace cuvet::split

// The driver's own function. It knows one device, and its calls are not recorded.
#define REAL(name) cuvet::interposer::remembered_function<&::name, cuvet::split::driver_symbol>(CUVET_SYMBOL_OF(name))

// The function as the program would call it: recorded, and then mapped.
#define RECORDED(name) \
  cuvet::interposer::remembered_function<&::name, cuvet::interposer::first_symbol>(CUVET_SYMBOL_OF(name))
