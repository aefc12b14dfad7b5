// Helpers for the driver-API samples. They contain no bugs, so no finding should point into them.
#pragma once

#include <cuda.h>

#include <cstddef>

// For a call that must succeed: on failure, prints it and exits.
#define CHECK(call) require((call), #call, __FILE__, __LINE__)

// For a call that the sample's bug can break: on failure, prints it and returns false.
#define TRY(call) succeeded((call), #call, __FILE__, __LINE__)

void require(CUresult result, const char* call, const char* file, int line);
bool succeeded(CUresult result, const char* call, const char* file, int line);

// The usual launch shape, and the size of a buffer that has one float for each of its threads.
constexpr unsigned kGrid = 8;
constexpr unsigned kBlock = 256;
constexpr unsigned kCount = kGrid * kBlock;
constexpr std::size_t kBytes = kCount * sizeof(float);

// Whether the program was started with the argument `fixed`.
bool is_fixed(int argc, char** argv);

// The PTX of kernels.cu.
extern "C" const char kKernelsPtx[];

// cuCtxCreate, whose signature changed in CUDA 13.
CUresult create_context(CUcontext* context, CUdevice device);

// Makes a device's primary context current, with the kernels loaded in it.
class Gpu {
 public:
  explicit Gpu(int ordinal = 0);
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  CUdevice device() const { return device_; }
  CUcontext context() const { return context_; }
  CUfunction kernel(const char* name) const;

 private:
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUmodule module_ = nullptr;
};
