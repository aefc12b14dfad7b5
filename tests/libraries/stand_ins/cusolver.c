// Like cuSOLVER, it has a cuBLAS handle of its own, and runs some kernels on a stream of its own.
#include "tests/libraries/stand_ins/stand_in.h"

int cublasCreate_v2(Handle** handle);
int cublasDestroy_v2(Handle* handle);
int cublasSetStream_v2(Handle* handle, CUstream stream);
int cublasScopy_v2(const Handle* handle, int n, CUdeviceptr x, int incx, CUdeviceptr y, int incy);

int cusolverDnCreate(Handle** handle) { return cublasCreate_v2(handle); }
int cusolverDnDestroy(Handle* handle) { return cublasDestroy_v2(handle); }
int cusolverDnSetStream(Handle* handle, CUstream stream) { return cublasSetStream_v2(handle, stream); }

int cusolverDnSgetrf(const Handle* handle, int m, int n, CUdeviceptr a) {
  CUstream side = NULL;
  CUevent event = NULL;
  CHECK(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING) | cuEventCreate(&event, 0));
  CHECK(cuEventRecord(event, handle->stream) | cuStreamWaitEvent(side, event, 0));
  CHECK(cuMemsetD8Async(a, 0, 4, side));
  CHECK(cublasScopy_v2(handle, m * n - 1, a + 4, 1, a + 4, 1));
  CHECK(cuEventRecord(event, side) | cuStreamWaitEvent(handle->stream, event, 0));
  return (int)(cuEventDestroy(event) | cuStreamDestroy(side));
}
