// A result is downloaded into pinned memory, and printed before the program has waited for the copy.
// sample: options --watch-host
#include <cstdio>

#include "samples/support.h"

int main(int argc, char** argv) {
  const Gpu gpu;
  CUstream stream = nullptr;
  void* result = nullptr;
  CUdeviceptr data = 0;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuMemAllocHost(&result, kBytes));
  CHECK(cuMemAlloc(&data, kBytes));

  void* args[] = {&data};
  CHECK(cuLaunchKernel(gpu.kernel("fill"), kGrid, 1, 1, kBlock, 1, 1, 0, stream, args, nullptr));
  CHECK(cuMemcpyDtoHAsync(result, data, kBytes, stream));  // expect: error host-race
  if (is_fixed(argc, argv)) CHECK(cuStreamSynchronize(stream));
  std::printf("the result starts with %g\n", *static_cast<float*>(result));

  CHECK(cuStreamSynchronize(stream));
  CHECK(cuMemFree(data));
  CHECK(cuMemFreeHost(result));
  CHECK(cuStreamDestroy(stream));
}
