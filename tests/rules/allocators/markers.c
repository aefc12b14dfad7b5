// The NVTX memory markers that a pool's author adds, as docs/python.md shows them.
#include <nvtx3/nvToolsExtMem.h>

nvtxMemHeapHandle_t open_heap(void* start, size_t size) {
  nvtxMemVirtualRangeDesc_t range = {size, start};
  nvtxMemHeapDesc_t heap = {.extCompatID = NVTX_EXT_COMPATID_MEM,
                            .structSize = sizeof heap,
                            .usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR,
                            .type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                            .typeSpecificDescSize = sizeof range,
                            .typeSpecificDesc = &range};
  return nvtxMemHeapRegister(0, &heap);
}

void reset_heap(nvtxMemHeapHandle_t heap) { nvtxMemHeapReset(0, heap); }
void close_heap(nvtxMemHeapHandle_t heap) { nvtxMemHeapUnregister(0, heap); }

void mark_ranges(nvtxMemHeapHandle_t heap, const void* ranges, size_t count) {
  nvtxMemRegionsRegisterBatch_t batch = {NVTX_EXT_COMPATID_MEM,
                                         sizeof batch,
                                         NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                                         heap,
                                         count,
                                         sizeof(nvtxMemVirtualRangeDesc_t),
                                         ranges,
                                         0};
  nvtxMemRegionsRegister(0, &batch);
}

void resize(void* start, size_t size) {
  nvtxMemVirtualRangeDesc_t range = {size, start};
  nvtxMemRegionsResizeBatch_t batch = {NVTX_EXT_COMPATID_MEM, sizeof batch, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1,
                                       sizeof range,          &range};
  nvtxMemRegionsResize(0, &batch);
}

void unmark(void* start) {
  nvtxMemRegionRef_t region = {start};
  nvtxMemRegionsUnregisterBatch_t batch = {NVTX_EXT_COMPATID_MEM, sizeof batch, NVTX_MEM_REGION_REF_TYPE_POINTER, 1,
                                           sizeof region,         &region};
  nvtxMemRegionsUnregister(0, &batch);
}
