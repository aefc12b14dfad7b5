// A kernel reads a buffer that was already freed. Nothing fails, since live allocations keep its page mapped.
#include "samples/support.h"

int main(int argc, char** argv) {
  const bool fixed = is_fixed(argc, argv);
  const Gpu gpu;
  CUfunction square = gpu.kernel("square");
  CUdeviceptr input = 0;
  CUdeviceptr output = 0;
  CHECK(cuMemAlloc(&input, kBytes));
  CHECK(cuMemAlloc(&output, kBytes));
  CHECK(cuMemsetD32(input, 0, kCount));

  if (!fixed) CHECK(cuMemFree(input));
  void* args[] = {&input, &output};
  TRY(cuLaunchKernel(square, kGrid, 1, 1, kBlock, 1, 1, 0, nullptr, args, nullptr));  // expect: error use-after-free
  TRY(cuCtxSynchronize());

  if (fixed) CHECK(cuMemFree(input));
  TRY(cuMemFree(output));
}
