// Start-up, contexts, teardown, exit and fork.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cstdlib>
#include <thread>

#include "tests/conformance/harness.h"

namespace cuvet::conformance {

BLOCK(before_init) {
  CUcontext current = nullptr;
  CUdeviceptr address = 0;
  int number = 0;
  const char* name = nullptr;
  IS(cuCtxGetCurrent(&current), CUDA_ERROR_NOT_INITIALIZED);
  IS(cuMemAlloc(&address, 1), CUDA_ERROR_NOT_INITIALIZED);
  IS(cuDeviceGetCount(&number), CUDA_ERROR_NOT_INITIALIZED);
  OK(cuDriverGetVersion(&number));
  OK(cuGetErrorName(CUDA_ERROR_INVALID_VALUE, &name));
  IS(cuGetErrorName(static_cast<CUresult>(998), &name), CUDA_ERROR_INVALID_VALUE);
  IS(cuInit(1), CUDA_ERROR_INVALID_VALUE);
}

BLOCK(function_look_up) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  CUdriverProcAddressQueryResult status{};
  void* found = nullptr;
  const auto gives = [&](const char* name, int version, cuuint64_t flags, const char* symbol) {
    return cuGetProcAddress(name, &found, version, flags, &status) == CUDA_SUCCESS && found == dlsym(driver, symbol);
  };
  constexpr auto kPerThread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  HOLDS(gives("cuMemAlloc", 2000, 0, "cuMemAlloc"));
  HOLDS(gives("cuMemAlloc", 3020, 0, "cuMemAlloc_v2"));
  HOLDS(gives("cuMemAlloc", 12000, kPerThread, "cuMemAlloc_v2"));
  HOLDS(gives("cuCtxCreate", 11040, 0, "cuCtxCreate_v3"));
  HOLDS(gives("cuLaunchKernel", 7000, 0, "cuLaunchKernel"));
  HOLDS(gives("cuLaunchKernel", 7000, kPerThread, "cuLaunchKernel_ptsz"));

  HOLDS(gives("cuMemcpyHtoD", 12000, kPerThread, "cuMemcpyHtoD_v2_ptds"));
  HOLDS(gives("cuGetProcAddress", 11030, 0, "cuGetProcAddress"));
  HOLDS(gives("cuGetProcAddress", 12000, 0, "cuGetProcAddress_v2"));
  OK(cuGetProcAddress("cuMemAlloc_v2", &found, 12000, 0, &status));
  HOLDS(found == nullptr && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  OK(cuGetProcAddress("cuMemAllocAsync", &found, 11000, 0, &status));
  HOLDS(found == nullptr && status == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  OK(cuGetProcAddress("cuLaunchKernel", &found, 4000, kPerThread, &status));
  HOLDS(found == nullptr && status == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  OK(cuGetProcAddress("", &found, 0, 0, &status));
  IS(cuGetProcAddress("cuInit", &found, 99000, 0, &status), CUDA_ERROR_INVALID_VALUE);
  const auto first_abi =
      reinterpret_cast<CUresult (*)(const char*, void**, int, cuuint64_t)>(dlsym(driver, "cuGetProcAddress"));
  IS(first_abi("cuNothing", &found, 11030, 0), CUDA_ERROR_NOT_FOUND);
}

BLOCK(thread_without_context) {
  Session s;
  std::thread([&] {
    CUcontext current = s.context;
    CUdeviceptr address = 0;
    CUdevice device = 0;
    CUstream stream = nullptr;
    CUgraph graph = nullptr;
    OK(cuCtxGetCurrent(&current));
    HOLDS(current == nullptr);
    IS(cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
    IS(cuCtxPopCurrent(&current), CUDA_ERROR_INVALID_CONTEXT);
    IS(cuCtxSynchronize(), CUDA_ERROR_INVALID_CONTEXT);
    IS(cuMemAlloc(&address, 1), CUDA_ERROR_INVALID_CONTEXT);
    IS(cuStreamCreate(&stream, 0), CUDA_ERROR_INVALID_CONTEXT);
    IS(cuMemcpyHtoD(s.memory, s.pageable, 4), CUDA_ERROR_INVALID_CONTEXT);
    OK(cuMemcpyHtoDAsync(s.memory, s.pinned, 4, s.stream));
    OK(cuMemsetD8Async(s.memory, 0, 4, s.stream));
    OK(cuGraphCreate(&graph, 0));
    OK(s.launch(s.memory, s.stream));
    IS(s.launch(s.memory, nullptr), CUDA_ERROR_INVALID_CONTEXT);
    OK(cuStreamSynchronize(s.stream));
    OK(cuMemAllocAsync(&address, 64, s.stream));
    OK(cuEventRecord(s.event, s.stream));
    OK(cuMemFree(s.memory));
    OK(cuMemFreeHost(s.pinned));
    OK(cuStreamDestroy(s.stream));
    OK(cuModuleUnload(s.module));
  }).join();
}

BLOCK(second_context_on_one_device) {
  Session s;
  CUcontext second = new_context();
  CUstream own = new_stream();
  IS(s.launch(s.memory, own), CUDA_ERROR_INVALID_HANDLE);
  OK(s.launch(s.memory, s.stream));
  IS(s.launch(s.memory, nullptr), CUDA_ERROR_INVALID_HANDLE);
  IS(cuEventRecord(s.event, own), CUDA_ERROR_INVALID_HANDLE);
  OK(cuEventRecord(s.event, s.stream));
  OK(cuStreamWaitEvent(own, s.event, 0));
  OK(cuMemcpyHtoD(s.memory, s.pageable, 4));
  OK(cuMemsetD8Async(s.memory, 0, 4, own));
  OK(cuCtxSynchronize());
  IS(cuCtxEnablePeerAccess(s.context, 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);

  const CUdeviceptr pooled = allocate_async(64, s.stream);
  OK(cuStreamSynchronize(s.stream));
  OK(cuModuleLoadData(&s.module, kPtx));
  s.function = function_named(s.module, "store");
  OK(s.launch(s.memory, nullptr));
  OK(s.launch(pooled, nullptr));
  OK(cuCtxSynchronize());
  OK(cuMemFree(s.memory));

  CUcontext current = nullptr;
  OK(cuCtxPopCurrent(&current));
  HOLDS(current == second);
  OK(cuCtxSetCurrent(nullptr));
  OK(cuCtxGetCurrent(&current));
  HOLDS(current == nullptr);
}

BLOCK(primary_context_reset) {
  Session s;
  const CUdeviceptr pooled = allocate_async(64, s.stream);
  unsigned long long first_id = 0, second_id = 0;
  CUcontext other = nullptr;
  CUdevice device = 0;
  unsigned flags = 0;
  int active = 1;
  OK(cuStreamSynchronize(s.stream));
  OK(cuCtxGetId(s.context, &first_id));
  OK(cuDevicePrimaryCtxReset(0));
  OK(cuCtxGetCurrent(&other));
  HOLDS(other == s.context);
  OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
  IS(active, 0);
  OK(cuCtxGetDevice(&device));
  IS(cuCtxGetId(s.context, &second_id), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  IS(cuMemFree(s.memory), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  OK(cuDevicePrimaryCtxRetain(&other, 0));
  HOLDS(other == s.context);
  OK(cuCtxGetId(s.context, &second_id));
  HOLDS(first_id != second_id);
  IS(cuMemFree(s.memory), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemsetD8(pooled, 0, 4));
  OK(cuMemFree(pooled));
  IS(cuModuleUnload(s.module), CUDA_ERROR_INVALID_HANDLE);
  DANGLING(cuStreamSynchronize(s.stream), CUDA_ERROR_INVALID_CONTEXT);
  DANGLING(cuEventDestroy(s.event), CUDA_ERROR_INVALID_CONTEXT);
}

BLOCK(last_primary_context_release) {
  Session s;
  CUcontext current = nullptr;
  CUdeviceptr address = 0;
  OK(cuDevicePrimaryCtxRelease(0));
  OK(cuCtxGetCurrent(&current));
  HOLDS(current == s.context);
  IS(cuMemAlloc(&address, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  IS(cuMemFree(s.memory), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  IS(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
  IS(cuModuleUnload(s.module), CUDA_ERROR_INVALID_HANDLE);
  DANGLING(cuStreamDestroy(s.stream), kSegfault);
}

BLOCK(destroyed_context) {
  Session s;
  CUcontext other = new_context();
  CUdeviceptr address = allocate(64);
  CUstream stream = new_stream();
  CUcontext current = nullptr;
  CUdevice device = 0;
  OK(cuCtxDestroy(other));
  OK(cuCtxGetCurrent(&current));
  HOLDS(current == s.context);
  IS(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
  IS(cuCtxDestroy(s.context), CUDA_ERROR_INVALID_CONTEXT);
  OK(cuCtxSetCurrent(other));
  OK(cuCtxGetDevice(&device));
  IS(cuMemAlloc(&address, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  DANGLING(cuCtxDestroy(other), CUDA_ERROR_INVALID_CONTEXT);
  DANGLING(cuStreamDestroy(stream), kSegfault);
}

static const Session* session_at_exit = nullptr;

BLOCK(exit_handler_from_before_init) {
  std::atexit([] {
    CUcontext current = nullptr;
    const char* name = nullptr;
    int version = 0;
    IS(cuCtxGetCurrent(&current), CUDA_ERROR_DEINITIALIZED);
    IS(cuMemFree(session_at_exit->memory), CUDA_ERROR_DEINITIALIZED);
    IS(cuStreamDestroy(session_at_exit->stream), CUDA_ERROR_DEINITIALIZED);
    IS(cuModuleUnload(session_at_exit->module), CUDA_ERROR_DEINITIALIZED);
    IS(cuGetErrorName(CUDA_ERROR_DEINITIALIZED, &name), CUDA_ERROR_DEINITIALIZED);
    IS(cuDriverGetVersion(&version), CUDA_ERROR_DEINITIALIZED);
    IS(cuInit(0), CUDA_ERROR_DEINITIALIZED);
  });
  session_at_exit = new Session();
}

BLOCK(exit_handler_from_after_init) {
  session_at_exit = new Session();
  std::atexit([] {
    OK(cuMemFree(session_at_exit->memory));
    OK(cuStreamDestroy(session_at_exit->stream));
    OK(cuModuleUnload(session_at_exit->module));
  });
}

BLOCK(forked_child) {
  Session s;
  if (fork() == 0) {
    CUcontext current = nullptr;
    CUdeviceptr address = 0;
    const char* name = nullptr;
    IS(cuInit(0), CUDA_ERROR_NOT_INITIALIZED);
    IS(cuCtxGetCurrent(&current), CUDA_ERROR_NOT_INITIALIZED);
    IS(cuMemAlloc(&address, 1), CUDA_ERROR_NOT_INITIALIZED);
    IS(cuMemFree(s.memory), CUDA_ERROR_NOT_INITIALIZED);
    OK(cuGetErrorName(CUDA_ERROR_NOT_INITIALIZED, &name));
    _exit(0);
  }
  int status = -1;
  wait(&status);
  IS(status, 0);
  OK(cuMemFree(s.memory));
}

#if CUDA_VERSION >= 12050
BLOCK(green_context) {
  Session s;
  CUdevResource whole{}, part{}, rest{};
  unsigned groups = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr, found = nullptr;
  CUcontext converted = nullptr, context = nullptr;
  CUstream stream = nullptr;
  OK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  OK(cuDevSmResourceSplitByCount(&part, &groups, &whole, &rest, 0, 10));
  IS(part.sm.smCount, 16);
  IS(rest.sm.smCount, whole.sm.smCount - 16);
  OK(cuDevResourceGenerateDesc(&description, &part, 1));
  IS(cuGreenCtxCreate(&green, description, 0, 0), CUDA_ERROR_INVALID_VALUE);
  OK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  OK(cuCtxFromGreenCtx(&converted, green));
  HOLDS(converted != s.context);
  IS(cuGreenCtxStreamCreate(&stream, green, 0, 0), CUDA_ERROR_INVALID_VALUE);
  OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  OK(cuStreamGetGreenCtx(stream, &found));
  HOLDS(found == green);
  OK(cuStreamGetCtx(stream, &context));
  HOLDS(context == converted);
  OK(cuStreamGetCtx_v2(stream, &context, &found));
  HOLDS(context == s.context);
  OK(s.launch(s.memory, stream));
  OK(cuEventRecord(s.event, stream));
  OK(cuGreenCtxRecordEvent(green, s.event));
  OK(cuGreenCtxWaitEvent(green, s.event));
  OK(cuCtxPushCurrent(converted));
  const CUdeviceptr address = allocate(64);
  OK(s.launch(address, nullptr));
  OK(cuCtxSynchronize());
  OK(cuCtxPopCurrent(&context));
  OK(cuGreenCtxDestroy(green));
  OK(cuMemFree(address));
  IS(cuStreamQuery(stream), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  IS(cuStreamDestroy(stream), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  IS(cuGreenCtxDestroy(green), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}
#endif

}  // namespace cuvet::conformance
