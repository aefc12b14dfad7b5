// parameters KERNELS LAYERS STEPS CHANGES launches each kernel once for each layer of each step, and prints its bytes.
// Each layer has bytes of its own, of which so many stretches change before each launch.
#include <stdint.h>

#include "tests/programs/support.h"

enum { kMaxSize = 4000 };

// On both sides of a word, a group of words and eight groups.
static size_t size_of(int kernel) {
  static const size_t sizes[] = {400, 1, 8, 9, 63, 64, 65, 511, 512, 513, 1100, kMaxSize};
  return sizes[(size_t)kernel % (sizeof sizes / sizeof *sizes)];
}

static CUfunction load(int kernel) {
  char ptx[200];
  snprintf(ptx, sizeof ptx,
           ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k%d(.param .b8 p[%zu]){ret;}", kernel,
           size_of(kernel));
  CUmodule module;
  CUfunction function;
  CHECK(cuModuleLoadData(&module, ptx));
  snprintf(ptx, sizeof ptx, "k%d", kernel);
  CHECK(cuModuleGetFunction(&function, module, ptx));
  return function;
}

// The differences come to have every length.
static void change(uint8_t* bytes, size_t size) {
  const size_t start = (size_t)random() % size;
  for (size_t i = start, end = start + 1 + (size_t)random() % 12; i < end && i < size; ++i)
    bytes[i] ^= (uint8_t)(random() >> random() % 32);
}

static void launch(CUfunction function, uint8_t* bytes, size_t size, int in_buffer) {
  void* pointers[] = {bytes};
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, bytes, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, in_buffer ? NULL : pointers, in_buffer ? extra : NULL));
  for (size_t i = 0; i < size; ++i) printf("%02x", bytes[i]);
  putchar('\n');
}

int main(int count, char** words) {
  REQUIRE(count == 5);
  const int kernels = atoi(words[1]);
  const int layers = atoi(words[2]);
  start_cuda();
  CUfunction* functions = calloc((size_t)kernels, sizeof(CUfunction));
  uint8_t(*blocks)[kMaxSize] = calloc((size_t)kernels * (size_t)layers, kMaxSize);
  for (int kernel = 0; kernel < kernels; ++kernel) functions[kernel] = load(kernel);
  for (int step = 0; step < atoi(words[3]); ++step) {
    for (int i = 0; i < layers * kernels; ++i) {
      const size_t size = size_of(i % kernels);
      for (int left = step == 0 ? 50 : atoi(words[4]); left > 0; --left) change(blocks[i], size);
      launch(functions[i % kernels], blocks[i], size, i % 5 == 4);
    }
    CHECK(cuCtxSynchronize());
  }
  free(blocks);
  free(functions);
}
