// Another tool, which stands in front of one of cuBLAS's functions.
#include <dlfcn.h>
#include <stdio.h>

int cublasDestroy_v2(void* handle) {
  puts("shim: cublasDestroy");
  return ((int (*)(void*))dlsym(RTLD_NEXT, "cublasDestroy_v2"))(handle);
}
