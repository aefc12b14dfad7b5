// Two streams share one cuFFT plan and so its work area, and a handle, a plan and a generator are never destroyed.
#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(call) ((call) == 0 ? void() : (std::fprintf(stderr, "%s failed\n", #call), std::exit(EXIT_FAILURE)))

int main(int argc, char** argv) {
  const bool is_fixed = argc > 1 && std::strcmp(argv[1], "fixed") == 0;
  // A short transform needs no work area.
  constexpr int kPoints = 1 << 22;
  cublasHandle_t blas = nullptr;
  curandGenerator_t generator = nullptr;
  cufftHandle plans[2] = {};
  CHECK(cublasCreate(&blas));                                           // expect: error leak
  CHECK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));  // expect: error leak
  CHECK(cufftPlan1d(&plans[0], kPoints, CUFFT_C2C, 1));                 // expect: error leak
  CHECK(cufftPlan1d(&plans[1], kPoints, CUFFT_C2C, 1));

  cufftComplex* signals = nullptr;
  CHECK(cudaMalloc(&signals, 2 * kPoints * sizeof *signals));
  CHECK(curandGenerateUniform(generator, &signals->x, 4 * kPoints));
  CHECK(cudaDeviceSynchronize());

  cudaStream_t streams[2] = {};
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreate(&stream));
  for (int i = 0; i < 2; ++i) {
    const cufftHandle plan = plans[is_fixed ? i : 0];
    cufftComplex* signal = signals + i * kPoints;
    CHECK(cufftSetStream(plan, streams[i]));
    CHECK(cufftExecC2C(plan, signal, signal, CUFFT_FORWARD));  // expect: error stream-race
  }
  CHECK(cudaDeviceSynchronize());

  CHECK(cufftDestroy(plans[1]));
  if (is_fixed) {
    CHECK(cufftDestroy(plans[0]));
    CHECK(curandDestroyGenerator(generator));
    CHECK(cublasDestroy(blas));
  }
  for (cudaStream_t stream : streams) CHECK(cudaStreamDestroy(stream));
  CHECK(cudaFree(signals));
}
