// Multiplies with the cuBLAS that it is linked against, as a program or as a plugin. As a program, its argument is a
// number of handles to leak.
#include <dlfcn.h>

#include "tests/programs/support.h"

int cublasCreate_v2(void** handle);
int cublasDestroy_v2(void* handle);
int cublasSgemm_v2(void* handle, int transa, int transb, int m, int n, int k, const float* alpha, CUdeviceptr a,
                   int lda, CUdeviceptr b, int ldb, const float* beta, CUdeviceptr c, int ldc);

static void* made_by_constructor;
static const float kOne = 1;

// A pointer in data is bound in yet another way.
static int (*volatile destroy_handle)(void*) = cublasDestroy_v2;

static void release_handle(void) { destroy_handle(made_by_constructor); }

__attribute__((constructor)) static void make_handle(void) {
  start_cuda();
  CHECK(cublasCreate_v2(&made_by_constructor));
  atexit(release_handle);
}

void run(size_t position) {
  CUdeviceptr block = 0;
  CHECK(cuMemAlloc(&block, 4096));
  CHECK(cublasSgemm_v2(made_by_constructor, 0, 0, 2, 2, 2, &kOne, block, 2, block, 2, &kOne, block + 64, 2));
  CHECK(cuMemFree(block));
  const int echo = cublasSgemm_v2(made_by_constructor, 0, 0, -1, 2, 2, &kOne, 0, 2, 0, 2, &kOne, 0, 77);
  Dl_info found;
  REQUIRE(dladdr((void*)destroy_handle, &found));
  printf("%zu: %d from %s\n", position, echo, strrchr(found.dli_fname, '/') + 1);
}

int main(int count, char** words) {
  run(0);
  void* leaked = NULL;
  for (int i = count > 1 ? atoi(words[1]) : 0; i > 0; --i) {
    CHECK(cublasCreate_v2(&leaked));  // leaks
    mark(1);
  }
}
