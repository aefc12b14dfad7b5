// The main thread chooses the second device, but that choice does not pass to the thread that launches the kernel.
#include <cstdio>
#include <cstring>
#include <thread>

__global__ void fill(int* data) { data[threadIdx.x] = 1; }

int main(int argc, char** argv) {
  const bool is_fixed = argc > 1 && std::strcmp(argv[1], "fixed") == 0;
  int* data = nullptr;
  cudaSetDevice(1);
  cudaMalloc(&data, 256 * sizeof(int));
  std::thread([&] {
    if (is_fixed) cudaSetDevice(1);
    fill<<<1, 256>>>(data);  // expect: error wrong-device
    std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  }).join();
  cudaFree(data);
}
