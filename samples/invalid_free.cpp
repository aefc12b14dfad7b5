// A loop advances a pointer through a buffer, and the program then frees that pointer instead of the buffer's start.
#include "samples/support.h"

int main(int argc, char** argv) {
  constexpr unsigned kRows = 4;
  const Gpu gpu;
  CUdeviceptr matrix = 0;
  CHECK(cuMemAlloc(&matrix, kRows * kBytes));

  CUdeviceptr row = matrix;
  CHECK(cuMemsetD32(row, 0, kCount));
  for (unsigned i = 1; i < kRows; ++i) {
    row += kBytes;
    CHECK(cuMemsetD32(row, i, kCount));
  }

  TRY(cuMemFree(is_fixed(argc, argv) ? matrix : row));  // expect: error invalid-free
}
