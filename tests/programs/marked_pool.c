// A pool with NVTX memory markers that clears what it hands out and poisons what it takes back.
#include <nvtx3/nvToolsExtMem.h>

#include "tests/programs/support.h"

enum { kPiece = 256, kHeap = 1 << 20 };
static CUdeviceptr block;
static nvtxMemHeapHandle_t heap;

static CUdeviceptr get(size_t slot) {
  const nvtxMemVirtualRangeDesc_t range = {kPiece, (void*)(block + slot * kPiece)};
  const nvtxMemRegionsRegisterBatch_t batch = {
      NVTX_EXT_COMPATID_MEM, sizeof batch, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, heap, 1, sizeof range, &range, NULL};
  CHECK(cuMemsetD8((CUdeviceptr)range.ptr, 0, kPiece));
  nvtxMemRegionsRegister(NULL, &batch);
  return (CUdeviceptr)range.ptr;
}

static void mark_as_free(CUdeviceptr piece) {
  const nvtxMemRegionRef_t region = {(void*)piece};
  const nvtxMemRegionsUnregisterBatch_t batch = {
      NVTX_EXT_COMPATID_MEM, sizeof batch, NVTX_MEM_REGION_REF_TYPE_POINTER, 1, sizeof region, &region};
  nvtxMemRegionsUnregister(NULL, &batch);
}

static void put(CUdeviceptr piece) {
  mark_as_free(piece);
  CHECK(cuMemsetD8(piece, 0xff, kPiece));
}

int main(void) {
  start_cuda();
  CHECK(cuMemAlloc(&block, kHeap));
  const nvtxMemVirtualRangeDesc_t all = {kHeap, (void*)block};
  const nvtxMemHeapDesc_t description = {.extCompatID = NVTX_EXT_COMPATID_MEM,
                                         .structSize = sizeof description,
                                         .usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR,
                                         .type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                                         .typeSpecificDescSize = sizeof all,
                                         .typeSpecificDesc = &all};
  heap = nvtxMemHeapRegister(NULL, &description);
  put(get(1));
  const CUdeviceptr piece = get(1);  // the allocation
  put(piece);                        // the free
  CHECK(cuMemsetD8(piece, 1, 4));    // expect: error use-after-free
  CHECK(cuMemFree(block));
}
