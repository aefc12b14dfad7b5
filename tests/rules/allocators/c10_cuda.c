// Stands in for PyTorch's libc10_cuda.so, which holds the caching allocator.
#include <cuda.h>

#include "tests/rules/allocators/c10.h"

void new_block(CUdeviceptr* block, size_t size) {
  if (cuMemAlloc(block, size) != CUDA_SUCCESS) *block = 0;
}

void report(void* address, long size, int device_type) {
  report_usage(address, size, 0, 0, (struct Device){(char)device_type, 0});
}

void refuse(long size) { report_refusal(size, 0, 0, (struct Device){1, 0}); }
