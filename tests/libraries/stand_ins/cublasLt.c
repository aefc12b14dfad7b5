// A descriptor is an array of 64 attributes of 8 bytes, which the test fills in itself.
#include "tests/libraries/stand_ins/stand_in.h"

static int get(const uint64_t* descriptor, int attribute, void* value, size_t size) {
  memcpy(value, &descriptor[attribute], size);
  return 0;
}

int cublasLtMatrixLayoutGetAttribute(const uint64_t* layout, int attribute, void* value, size_t size) {
  return get(layout, attribute, value, size);
}
int cublasLtMatmulDescGetAttribute(const uint64_t* product, int attribute, void* value, size_t size) {
  return get(product, attribute, value, size);
}

typedef struct {
  uint64_t up_to_algorithm[7];
  CUdeviceptr work_area;
  size_t work_area_size;
  CUstream stream;
} OnStack;

int cublasLtMatmul(long r1, long r2, long r3, long r4, long r5, long r6, OnStack rest) {
  (void)r1, (void)r2, (void)r3, (void)r4, (void)r5, (void)r6;
  return launch(rest.stream, rest.work_area);
}
