// The adapters that start when the program looks a name up with dlsym: a Python module's or NVTX's entry point.
#pragma once

namespace cuvet::interposer {

bool is_adapted_entry(const char* name);

// What dlsym is to return for that name in the library `handle`.
void* adapted_entry(void* handle, const char* name);

// Each returns the function that the program is to call in place of `real`.
void* pytorch_entry(void* real);
void* cupy_entry(void* real);
void* nvtx_memory_entry();

}  // namespace cuvet::interposer
