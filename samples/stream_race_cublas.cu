// A cuBLAS handle is never given a stream, so its product runs on the default stream. It does not wait for the
// non-blocking stream that clears its input.
// sample: needs-gpu
#include <cublas_v2.h>

#include "runtime_support.h"

int main(int argc, char** argv) {
  constexpr int kOrder = 256;
  constexpr size_t kBytes = kOrder * kOrder * sizeof(float);
  cublasHandle_t blas = nullptr;
  if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) return EXIT_FAILURE;
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  if (is_fixed(argc, argv)) cublasSetStream(blas, stream);

  float* input = nullptr;
  float* square = nullptr;
  CHECK(cudaMalloc(&input, kBytes));
  CHECK(cudaMalloc(&square, kBytes));
  const float one = 1;
  const float zero = 0;
  const auto multiply = [&](const float* a, float* c, int n) {
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero, c, n);  // expect: error stream-race
  };
  CHECK(cudaMemsetAsync(input, 0, kBytes, stream));
  multiply(input, square, kOrder);
  CHECK(cudaDeviceSynchronize());

  cublasDestroy(blas);
  CHECK(cudaFree(input));
  CHECK(cudaFree(square));
  CHECK(cudaStreamDestroy(stream));
}
