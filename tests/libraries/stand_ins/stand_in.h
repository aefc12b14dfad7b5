// What the stand-ins share. Their kernel touches nothing, so only a call's declared operands can give a finding.
#pragma once

#include <stdint.h>

#include "tests/programs/support.h"

typedef struct {
  CUstream stream;
  CUdeviceptr work_area;
  CUdeviceptr own_memory;
} Handle;

static const char kStandInPtx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry stand_in(.param .u64 work_area)\n{\nret;\n}\n";

static inline CUmodule stand_in_module(void) {
  static CUmodule module;
  if (module == NULL) CHECK(cuModuleLoadData(&module, kStandInPtx));
  return module;
}

static inline int launch_kernel(CUfunction kernel, CUstream stream, CUdeviceptr work_area) {
  void* arguments[] = {&work_area};
  return (int)cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

static inline int launch(CUstream stream, CUdeviceptr work_area) {
  CUfunction kernel = NULL;
  CHECK(cuModuleGetFunction(&kernel, stand_in_module(), "stand_in"));
  return launch_kernel(kernel, stream, work_area);
}

static inline int create(Handle** handle) {
  *handle = calloc(1, sizeof **handle);
  return (int)cuMemAlloc(&(*handle)->own_memory, 1024);
}

static inline int destroy(Handle* handle) {
  CHECK(cuMemFree(handle->own_memory));
  free(handle);
  return 0;
}

// A function that ignores every argument after its handle.
#define WORK(name) \
  int name(const Handle* handle) { return launch(handle->stream, handle->work_area); }
