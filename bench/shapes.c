// Programs whose shape could make a check grow faster than their work: shapes MODE COUNT
//   launches, memsets  COUNT calls on 10,000 slices of one block, each slice always on the same of eight streams
//   stacks             COUNT leaks, each from a stack of its own
//   steady             COUNT calls in a framework's mix of getters, launches and waits; the last frees a block twice
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

enum { kSlices = 10000, kSliceBytes = 256, kStreams = 8, kDepth = 20 };

static const char kPtx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry mark(.param .u64 slice) {\n.reg .b64 %rd<3>;\nld.param.u64 %rd1, [slice];\n"
    "cvta.to.global.u64 %rd2, %rd1;\nst.global.u64 [%rd2], %rd1;\nret;\n}\n";

static void require(CUresult result) {
  if (result != CUDA_SUCCESS) abort();
}

static void use_slices(long count, int launches) {
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr block;
  CUstream streams[kStreams];
  require(cuModuleLoadData(&module, kPtx));
  require(cuModuleGetFunction(&kernel, module, "mark"));
  require(cuMemAlloc(&block, (size_t)kSlices * kSliceBytes));
  for (int i = 0; i < kStreams; ++i) require(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
  for (long i = 0; i < count; ++i) {
    CUdeviceptr slice = block + (CUdeviceptr)(i % kSlices) * kSliceBytes;
    CUstream stream = streams[i % kSlices % kStreams];
    void* arguments[] = {&slice};
    require(launches ? cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, arguments, NULL)
                     : cuMemsetD8Async(slice, 0, kSliceBytes, stream));
  }
  require(cuCtxSynchronize());
}

static void work_steadily(long count) {
  enum { kGettersPerLaunch = 19, kLaunchesPerStep = 250 };
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr block;
  CUdevice device;
  require(cuModuleLoadData(&module, kPtx));
  require(cuModuleGetFunction(&kernel, module, "mark"));
  require(cuMemAlloc(&block, (size_t)kLaunchesPerStep * kSliceBytes));
  for (long i = 0; i < count / (kGettersPerLaunch + 1); ++i) {
    CUdeviceptr slice = block + (CUdeviceptr)(i % kLaunchesPerStep) * kSliceBytes;
    void* arguments[] = {&slice};
    for (int getter = 0; getter < kGettersPerLaunch; ++getter) require(cuCtxGetDevice(&device));
    require(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, arguments, NULL));
    if (i % kLaunchesPerStep == 0) require(cuCtxSynchronize());
  }
  require(cuModuleUnload(module));
  require(cuMemFree(block));
  cuMemFree(block);
}

// Each bit of the path chooses one of two calls, so different paths have different stacks.
static void leak_by(long path, int depth) {
  CUdeviceptr block;
  if (depth == 0) require(cuMemAlloc(&block, kSliceBytes));
  if (depth != 0 && path % 2 == 0) leak_by(path / 2, depth - 1);
  if (depth != 0 && path % 2 == 1) leak_by(path / 2, depth - 1);
}

int main(int count, char** words) {
  if (count != 3) return 2;
  const long calls = strtol(words[2], NULL, 10);
  CUcontext context;
  require(cuInit(0));
  require(cuDevicePrimaryCtxRetain(&context, 0));
  require(cuCtxSetCurrent(context));
  if (strcmp(words[1], "steady") == 0) return work_steadily(calls), 0;
  if (strcmp(words[1], "stacks") != 0) use_slices(calls, strcmp(words[1], "launches") == 0);
  for (long i = 0; i < calls && strcmp(words[1], "stacks") == 0; ++i) leak_by(i, kDepth);
  return 0;
}
