// The order that calls give without being asked: between contexts, through graphs, and by flags.
#include "tests/conformance/gate.h"

namespace cuvet::conformance {

// Whether, after the call, work on `other` waits for `busy`. Both are streams of the current context.
template <class Call>
static bool holds_back(const Session& s, CUstream busy, CUstream other, bool expected, Call call) {
  CUevent reached = new_event();
  const Gate gate(busy, s.pinned + 512, expected ? 10 * kShort : kLong);
  call();
  OK(cuEventRecord(reached, other));
  OK(cuEventSynchronize(reached));
  return gate.is_open();
}
#define HOLDS_BACK(expected, busy, other, ...) IS(holds_back(s, busy, other, expected, [&] { __VA_ARGS__; }), expected)

BLOCK(copies_join_the_legacy_stream_of_the_memorys_context) {
  Session s;
  CUcontext second = new_context();
  const CUdeviceptr far = allocate(4096);
  OK(cuCtxPopCurrent(nullptr));
  OK(cuMemcpyDtoD(far, s.memory, 64));
  const auto download_in_second = [&] {
    OK(cuCtxPushCurrent(second));
    const CUresult result = cuMemcpyDtoH(s.pageable, s.memory, 64);
    OK(cuCtxPopCurrent(nullptr));
    return result;
  };
  OK(download_in_second());
  CUstream busy = s.stream;
  WAITS(true, download_in_second());
  WAITS(false, cuMemcpyPeer(far, second, s.memory, s.context, 64));
  busy = new_stream(CU_STREAM_NON_BLOCKING);
  WAITS(false, download_in_second());
}

BLOCK(prefetches_and_attachments_are_stream_work) {
  Session s;
  CUdeviceptr managed = 0;
  CUstream other = new_stream();
  OK(cuMemAllocManaged(&managed, 4096, CU_MEM_ATTACH_GLOBAL));
  HOLDS_BACK(false, s.stream, other, {});
  HOLDS_BACK(true, s.stream, other,
             OK(cuMemPrefetchAsync_v2(managed, 4096, {CU_MEM_LOCATION_TYPE_DEVICE, 0}, 0, nullptr)));
  HOLDS_BACK(true, s.stream, other, OK(cuStreamAttachMemAsync(nullptr, managed, 0, CU_MEM_ATTACH_GLOBAL)));
#if CUDA_VERSION >= 13000
  std::size_t size = 4096;
  OK(cuMemDiscardBatchAsync(&managed, &size, 1, 0, s.stream));
  IS(cuMemDiscardBatchAsync(&managed, &size, 1, 0, nullptr), CUDA_ERROR_INVALID_VALUE);
#endif
}

BLOCK(uploads_and_launches_of_a_graph_follow_each_other) {
  Session s;
  CUstream other = new_stream();
  CUgraph graph = new_graph();
  CUgraphNode node = nullptr;
  const CUDA_MEMSET_NODE_PARAMS memset{s.memory, 0, 1, 4, 1, 1};
  OK(cuGraphAddMemsetNode(&node, graph, nullptr, 0, &memset, s.context));
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphLaunch(executable, s.stream));
  HOLDS_BACK(true, s.stream, other, OK(cuGraphLaunch(executable, s.stream)), OK(cuGraphUpload(executable, other)));
  HOLDS_BACK(true, s.stream, other, OK(cuGraphUpload(executable, s.stream)), OK(cuGraphLaunch(executable, other)));
}

#if CUDA_VERSION >= 12050
BLOCK(green_contexts_order_only_their_own_work) {
  Session s;
  CUdevResource whole{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUstream own = nullptr, other = new_stream(CU_STREAM_NON_BLOCKING);
  OK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  OK(cuDevResourceGenerateDesc(&description, &whole, 1));
  OK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  OK(cuGreenCtxStreamCreate(&own, green, CU_STREAM_NON_BLOCKING, 0));
  const auto follow_green = [&] {
    OK(cuGreenCtxRecordEvent(green, s.event)), OK(cuStreamWaitEvent(other, s.event, 0));
  };
  HOLDS_BACK(true, own, other, follow_green());
  HOLDS_BACK(false, s.stream, other, follow_green());
  const auto hold_green = [&] { OK(cuEventRecord(s.event, s.stream)), OK(cuGreenCtxWaitEvent(green, s.event)); };
  HOLDS_BACK(true, s.stream, own, hold_green());
  HOLDS_BACK(false, s.stream, other, hold_green());
  CUstream busy = own;
  WAITS(true, cuCtxSynchronize());
}
#endif

BLOCK(sync_memops_and_other_calls_that_wait_or_not) {
  Session s;
  CUstream busy = s.stream;
  const CUdeviceptr flagged = allocate(4096);
  const unsigned on = 1, off = 0;
  OK(cuMemsetD8(s.memory, 0, 64));
  OK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, flagged));
  WAITS(true, cuMemsetD8(flagged, 0, 64));
  WAITS(true, cuMemcpyDtoD(s.memory, flagged, 64));
  WAITS(false, cuMemsetD8(s.memory, 0, 64));
  OK(cuPointerSetAttribute(&off, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, flagged));
  WAITS(false, cuMemsetD8(flagged, 0, 64));
  OK(cuCtxSetFlags(CU_CTX_SYNC_MEMOPS));
  WAITS(true, cuMemsetD8(s.memory, 0, 64));
  OK(cuCtxSetFlags(0));
  WAITS(false, cuMemsetD8(s.memory, 0, 64));
  WAITS(true, cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096));
  WAITS(false, cuMemFreeAsync(flagged, busy));
}

BLOCK(a_launch_on_several_devices_needs_a_stream_of_each) {
  Session s;
  void* parameters[] = {&s.memory};
  const CUDA_LAUNCH_PARAMS one{s.function, 1, 1, 1, 1, 1, 1, 0, s.stream, parameters};
  CUDA_LAUNCH_PARAMS launches[] = {one, one};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  OK(cuLaunchCooperativeKernelMultiDevice(launches, 1, 3));
  IS(cuLaunchCooperativeKernelMultiDevice(launches, 1, 4), CUDA_ERROR_INVALID_VALUE);
  IS(cuLaunchCooperativeKernelMultiDevice(launches, 2, 0), CUDA_ERROR_INVALID_VALUE);
  launches[0].hStream = nullptr;
  IS(cuLaunchCooperativeKernelMultiDevice(launches, 1, 0), CUDA_ERROR_INVALID_HANDLE);
#pragma GCC diagnostic pop
}

#if CUDA_VERSION >= 13000
BLOCK(the_access_order_of_a_batch_can_make_it_wait) {
  Session s;
  CUstream busy = s.stream;
  const auto copy = [&](const void* from, CUmemcpySrcAccessOrder order) {
    CUdeviceptr source = address_of(from);
    std::size_t size = 64, first = 0;
    CUmemcpyAttributes attributes{.srcAccessOrder = order};
    return cuMemcpyBatchAsync(&s.memory, &source, &size, 1, &attributes, &first, 1, busy);
  };
  WAITS(false, copy(s.pinned, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM));
  WAITS(true, copy(s.pinned, CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL));
  WAITS(true, copy(s.pageable, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM));
  WAITS(false, copy(s.pageable, CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL));
  WAITS(false, copy(s.pageable, CU_MEMCPY_SRC_ACCESS_ORDER_ANY));
}

BLOCK(host_and_managed_pools) {
  Session s;
  CUstream busy = s.stream;
  CUmemoryPool host = nullptr, managed = nullptr;
  CUmemLocation device{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_HOST, 0}};
  OK(cuMemPoolCreate(&host, &properties));
  OK(cuMemGetDefaultMemPool(&managed, &device, CU_MEM_ALLOCATION_TYPE_MANAGED));
  IS(cuMemPoolDestroy(managed), CUDA_ERROR_INVALID_VALUE);
  IS(cuDeviceSetMemPool(0, host), CUDA_ERROR_INVALID_VALUE);
  CUdeviceptr on_host = 0, anywhere = 0;
  OK(cuMemAllocFromPoolAsync(&on_host, 4096, host, s.stream));
  OK(cuMemAllocFromPoolAsync(&anywhere, 4096, managed, s.stream));
  OK(cuMemsetD32(s.memory, 7, 1));
  WAITS(true, cuMemcpyAsync(on_host, s.memory, 4, busy));
  IS(*reinterpret_cast<const int*>(on_host), 7);
  OK(s.launch(anywhere, s.stream));
  OK(cuCtxSynchronize());
  OK(s.launch(on_host + 64, s.stream));
  IS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}
#endif

}  // namespace cuvet::conformance
