// A driver that prints its arguments.
#include "tests/programs/support.h"

CUresult cuInit(unsigned flags) { return (CUresult)flags; }
CUresult cuCtxGetCurrent(CUcontext* context) { return *context = NULL, CUDA_SUCCESS; }
CUresult cuMemFree(CUdeviceptr block) { return block == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }
CUresult cuGetErrorName(CUresult error, const char** name) {
  return *name = "", error == CUDA_SUCCESS ? error : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuGetErrorString(CUresult error, const char** text) { return cuGetErrorName(error, text); }

CUresult cuTexRefSetMipmapLevelClamp(CUtexref texture, float least, float most) {
  printf("%p %g %g\n", (void*)texture, least, most);
  return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* block, CUipcMemHandle handle, unsigned flags) {
  printf("%.64s %u\n", handle.reserved, flags);
  return *block = 0, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f,
                        unsigned shared, CUstream stream, void** parameters, void** extra) {
  printf("%p %u %u %u %u %u %u %u %p %p %p\n", (void*)kernel, a, b, c, d, e, f, shared, (void*)stream,
         (void*)parameters, (void*)extra);
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction kernel, CUoccupancyB2DSize size_for,
                                          size_t shared, int limit) {
  *grid = *block = (int)(size_for(limit) + shared) + (kernel != NULL);
  return CUDA_SUCCESS;
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count) {
  (void)graph, (void)dependencies, (void)count;
  return *node = NULL, CUDA_SUCCESS;
}

CUresult cuFutureFunction(long a, long b, long c, long d, long e, long f, long g, double h) {
  printf("%ld %ld %ld %ld %ld %ld %ld %g\n", a, b, c, d, e, f, g, h);
  return CUDA_ERROR_NOT_READY;
}

// Whatever is asked for in a version from the future is the function from the future.
CUresult cuGetProcAddress(const char* name, void** found, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  (void)flags, (void)status;
  static size_t asked;
  if (is(name, "cuDifferentEachTime")) return *found = (char*)cuFutureFunction + ++asked, CUDA_SUCCESS;
  *found = is(name, "cuMemFree") && version <= CUDA_VERSION ? (void*)cuMemFree : (void*)cuFutureFunction;
  return CUDA_SUCCESS;
}
