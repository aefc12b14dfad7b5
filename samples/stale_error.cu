// An allocation that is too large is retried with less. Its error is never cleared, so a good launch seems to fail.
// sample: needs-gpu
// sample: options --runtime-calls
#include "samples/runtime_support.h"

__global__ void clear(int* scores) { scores[threadIdx.x] = 0; }

int main(int argc, char** argv) {
  int* scores = nullptr;
  if (cudaMalloc(&scores, size_t{1} << 44) != cudaSuccess) {  // expect: warning stale-error
    if (is_fixed(argc, argv)) cudaGetLastError();
    CHECK(cudaMalloc(&scores, 4096));
  }
  clear<<<1, 256>>>(scores);
  TRY(cudaGetLastError());
  CHECK(cudaFree(scores));
}
