// Helpers for the CUDA-runtime samples. They contain no bugs, so no finding should point into them.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

// For a call that must succeed: on failure, prints it and exits.
#define CHECK(call) (TRY(call) ? void() : std::exit(EXIT_FAILURE))

// For a call that the sample's bug can break: on failure, prints it and returns false.
#define TRY(call) succeeded((call), #call, __FILE__, __LINE__)

inline bool succeeded(cudaError_t result, const char* call, const char* file, int line) {
  if (result == cudaSuccess) return true;
  const char* slash = std::strrchr(file, '/');
  std::fprintf(stderr, "%s:%d: %s returned %s\n", slash ? slash + 1 : file, line, call, cudaGetErrorName(result));
  return false;
}

// Whether the program was started with the argument `fixed`.
inline bool is_fixed(int argc, char** argv) { return argc > 1 && std::strcmp(argv[1], "fixed") == 0; }
