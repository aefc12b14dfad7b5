#include "tests/libraries/stand_ins/stand_in.h"

int cublasCreate_v2(Handle** handle) { return create(handle); }
int cublasDestroy_v2(Handle* handle) { return destroy(handle); }
int cublasSetStream_v2(Handle* handle, CUstream stream) { return handle->stream = stream, handle->work_area = 0, 0; }
int cublasSetWorkspace_v2(Handle* handle, CUdeviceptr work_area) { return handle->work_area = work_area, 0; }
int cublasSetPointerMode_v2(void) { return 0; }

// It returns its library's version and its last argument, so that a caller sees both where it went and what arrived.
int cublasSgemm_v2(const Handle* handle, int transa, int transb, int m, int n, int k, const float* alpha, CUdeviceptr a,
                   int lda, CUdeviceptr b, int ldb, const float* beta, CUdeviceptr c, int ldc) {
  (void)transa, (void)transb, (void)n, (void)k, (void)alpha, (void)a, (void)lda, (void)b, (void)ldb, (void)beta,
      (void)c;
  return m < 0 ? MAJOR * 1000 + ldc : launch(handle->stream, handle->work_area);
}

WORK(cublasSgemm_v2_64)
WORK(cublasSgemmStridedBatched)
WORK(cublasSsyrk_v2)
WORK(cublasScopy_v2)
WORK(cublasSdot_v2)
WORK(cublasGemmEx)
