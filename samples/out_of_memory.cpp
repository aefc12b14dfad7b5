// A server keeps the scratch buffer of every request, until the device is full.
#include <vector>

#include "samples/support.h"

int main(int argc, char** argv) {
  const bool fixed = is_fixed(argc, argv);
  const Gpu gpu;
  size_t total = 0;
  CHECK(cuDeviceTotalMem(&total, gpu.device()));

  std::vector<CUdeviceptr> held;
  bool is_served = true;
  for (int request = 0; request < 10 && is_served; ++request) {
    CUdeviceptr scratch = 0;
    is_served = TRY(cuMemAlloc(&scratch, total / 4 + 1));  // expect: error out-of-memory
    if (is_served && fixed) CHECK(cuMemFree(scratch));
    if (is_served && !fixed) held.push_back(scratch);
  }
  for (CUdeviceptr scratch : held) CHECK(cuMemFree(scratch));
  return is_served ? 0 : 1;
}
