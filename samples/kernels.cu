// The kernels of the driver-API samples. The build compiles them to PTX, and support.cpp embeds it.
// Each thread handles one element.
#include "samples/kernels.h"

__device__ static unsigned element() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void fill(float* output) { output[element()] = 3.0f; }

extern "C" __global__ void increment(float* data) { data[element()] += 1.0f; }

extern "C" __global__ void square(const float* input, float* output) {
  const float value = input[element()];
  output[element()] = value * value;
}

extern "C" __global__ void square_array(DeviceArray input, DeviceArray output) {
  if (element() < input.length) {
    const float value = input.data[element()];
    output.data[element()] = value * value;
  }
}

// A stub that traps, as libraries emit for a kernel that was not built for this GPU.
extern "C" __global__ void increment_stub(float*) { __trap(); }
