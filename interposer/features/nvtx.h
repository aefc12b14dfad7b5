// Records NVTX ranges. Each module that uses NVTX opens the library in NVTX_INJECTION64_PATH and asks dlsym for one
// function. The hook on dlsym answers that, for libcuvet.so itself and in front of any other tool's library.
#pragma once

namespace cuvet::interposer {

bool is_nvtx_entry(const char* name);

// What dlsym is to return for that name in the library `handle`.
void* nvtx_entry(void* handle, const char* name);

}  // namespace cuvet::interposer
