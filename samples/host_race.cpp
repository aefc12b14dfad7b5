// Two batches pass through one pinned buffer. The second is written there before the first one's upload has run.
#include <cstring>

#include "samples/support.h"

int main(int argc, char** argv) {
  constexpr int kBatches = 2;
  const Gpu gpu;
  CUstream stream = nullptr;
  void* staging = nullptr;
  CUdeviceptr batches = 0;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuMemAllocHost(&staging, kBytes));
  CHECK(cuMemAlloc(&batches, kBatches * kBytes));

  for (int batch = 0; batch < kBatches; ++batch) {
    std::memset(staging, batch, kBytes);
    CHECK(cuMemcpyHtoDAsync(batches + batch * kBytes, staging, kBytes, stream));  // expect: error host-race
    if (is_fixed(argc, argv)) CHECK(cuStreamSynchronize(stream));
  }

  CHECK(cuStreamSynchronize(stream));
  CHECK(cuMemFree(batches));
  CHECK(cuMemFreeHost(staging));
  CHECK(cuStreamDestroy(stream));
}
