// Counters are taken to start at zero, which holds only until the allocation reuses old memory.
#include "samples/support.h"

int main(int argc, char** argv) {
  const Gpu gpu;
  CUdeviceptr counters = 0;
  CHECK(cuMemAlloc(&counters, kBytes));
  if (is_fixed(argc, argv)) CHECK(cuMemsetD8(counters, 0, kBytes));
  const CUfunction add = gpu.kernel("increment");
  void* arguments[] = {&counters};
  CHECK(cuLaunchKernel(add, kGrid, 1, 1, kBlock, 1, 1, 0, {}, arguments, {}));  // expect: warning uninitialized-read
  CHECK(cuMemFree(counters));
}
