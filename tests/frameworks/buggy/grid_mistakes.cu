// Mistakes that only the extent of a whole grid shows. It is recorded once with PTX, and once with machine code alone.
#include <cstring>

constexpr int kCount = 10'000;

__constant__ float gain;

__global__ void fill(float* data, int count, int step) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) data[i * step] = 1;
}

__global__ void amplify(float* data, int last, const float* offsets, bool has_offsets) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= last) data[i] = data[i] * gain + (has_offsets ? offsets[i] : 0);
}

int main(int argc, char** argv) {
  const bool is_fixed = argc > 1 && std::strcmp(argv[1], "fixed") == 0;
  cudaStream_t first;
  cudaStream_t second;
  float* data;
  float* freed;
  float* on_host;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaMalloc(&data, kCount * sizeof(float));
  cudaMalloc(&freed, kCount * sizeof(float));
  cudaMallocHost(&on_host, sizeof(float));
  cudaFree(freed);
  *on_host = 2;
  cudaMemcpyToSymbol(gain, on_host, sizeof gain);

  // Interleaved elements do not race, and overlapping slices do.
  fill<<<4, 128, 0, first>>>(data, kCount / 2, 2);
  fill<<<4, 128, 0, second>>>(data + 1, kCount / 2, 2);
  cudaDeviceSynchronize();
  fill<<<4, 128, 0, first>>>(data, is_fixed ? 6000 : 6001, 1);
  fill<<<4, 128, 0, second>>>(data + 6000, 4000, 1);  // expect: error stream-race
  cudaDeviceSynchronize();

  // The freed pointer is not used in these launches.
  amplify<<<40, 256, 0, first>>>(data, is_fixed ? kCount - 1 : kCount, freed, false);  // expect: error out-of-bounds
  const cudaStream_t uploads = is_fixed ? first : second;
  cudaMemcpyToSymbolAsync(gain, on_host, sizeof gain, 0, cudaMemcpyHostToDevice, uploads);  // expect: error stream-race
  cudaDeviceSynchronize();

  float* sums;
  cudaMalloc(&sums, 256 * sizeof(float));
  if (is_fixed) cudaMemsetAsync(sums, 0, 256 * sizeof(float), first);
  amplify<<<1, 256, 0, first>>>(sums, 255, data, true);  // expect: warning uninitialized-read

  cudaFree(sums);
  cudaFree(data);
  cudaFreeHost(on_host);
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
}
