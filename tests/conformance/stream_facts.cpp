// Streams, events, host functions, and which calls make the host wait.
#include <atomic>
#include <chrono>
#include <thread>

#include "tests/conformance/gate.h"

namespace cuvet::conformance {

static void check_host_waits(bool blocking) {
  Session s;
  CUstream busy = new_stream(blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
  CUdeviceptr other = allocate(4096);
  const CUdeviceptr pooled = allocate_async(64, s.stream);
  void* pinned = nullptr;
  OK(cuMemAllocHost(&pinned, 64));
  OK(cuMemsetD8(s.memory, 0, 64));
  WAITS(blocking, cuMemcpyHtoD(s.memory, s.pageable, 64));
  WAITS(blocking, cuMemcpyHtoD(s.memory, s.pinned, 64));
  WAITS(blocking, cuMemcpyDtoH(s.pageable, s.memory, 64));
  WAITS(false, cuMemcpyDtoD(s.memory, other, 64));
  WAITS(false, cuMemsetD8(s.memory, 0, 64));
  WAITS(false, cuMemcpyHtoDAsync(s.memory, s.pageable, 64, busy));
  WAITS(true, cuMemcpyDtoHAsync(s.pageable, s.memory, 64, busy));
  WAITS(false, cuMemcpyDtoHAsync(s.pinned, s.memory, 64, busy));
  WAITS(blocking, cuStreamSynchronize(nullptr));
  WAITS(false, cuStreamSynchronize(CU_STREAM_PER_THREAD));
  WAITS(false, cuMemAlloc(&other, 4096));
  WAITS(true, cuMemFree(other));
  WAITS(false, cuMemFree(pooled));
  WAITS(true, cuMemFreeHost(pinned));
  OK(cuMemHostRegister(s.pageable, 4096, 0));
  WAITS(true, cuMemHostUnregister(s.pageable));
  WAITS(true, cuModuleUnload(s.module));
  WAITS(false, cuEventDestroy(s.event));
  WAITS(false, cuStreamDestroy(busy));
}

BLOCK(host_waits_behind_a_blocking_stream) { check_host_waits(true); }

BLOCK(host_waits_behind_a_non_blocking_stream) { check_host_waits(false); }

BLOCK(events_order_streams) {
  Session s;
  CUstream consumer = new_stream(CU_STREAM_NON_BLOCKING);
  CUevent start = new_event();
  float milliseconds = -1;
  IS(cuEventElapsedTime(&milliseconds, start, s.event), CUDA_ERROR_INVALID_HANDLE);
  OK(cuEventRecord(start, s.stream));
  s.pinned[0] = 0;
  {
    const Gate gate(s.stream, s.pinned + 512, kLong);
    s.pageable[0] = 7;
    OK(cuMemcpyHtoDAsync(s.memory, s.pageable, 4, s.stream));
    s.pageable[0] = 8;
    OK(cuEventRecord(s.event, s.stream));
    OK(cuStreamQuery(consumer));
    OK(cuStreamWaitEvent(consumer, s.event, 0));
    OK(cuMemcpyDtoHAsync(s.pinned, s.memory, 4, consumer));
    IS(cuStreamQuery(consumer), CUDA_ERROR_NOT_READY);
    IS(cuStreamQuery(nullptr), CUDA_ERROR_NOT_READY);
    IS(cuEventQuery(s.event), CUDA_ERROR_NOT_READY);
    IS(cuEventElapsedTime(&milliseconds, start, s.event), CUDA_ERROR_NOT_READY);
    IS(s.pinned[0], 0);
  }
  IS(s.pinned[0], 7);
  OK(cuEventElapsedTime(&milliseconds, start, s.event));
  HOLDS(milliseconds > 0);
  OK(cuStreamWriteValue32(consumer, s.memory, 9, 0));
  OK(cuStreamSynchronize(consumer));
  IS(read_int(s.memory), 9);
}

BLOCK(host_functions) {
  static Session s;
  static std::thread::id thread;
  OK(cuMemsetD32Async(s.memory, 20, 1, s.stream));
  OK(cuMemcpyDtoHAsync(s.pinned, s.memory, 4, s.stream));
  const auto function = [](void*) {
    CUdeviceptr address = 0;
    CUcontext current = nullptr;
    thread = std::this_thread::get_id();
    ++s.pinned[0];
    IS(cuCtxGetCurrent(&current), CUDA_ERROR_NOT_PERMITTED);
    IS(cuMemAlloc(&address, 1), CUDA_ERROR_NOT_PERMITTED);
    IS(cuStreamQuery(s.stream), CUDA_ERROR_NOT_READY);
    IS(cuMemFree(s.memory), CUDA_ERROR_NOT_PERMITTED);
  };
  OK(cuLaunchHostFunc(s.stream, function, nullptr));
  OK(cuMemcpyHtoDAsync(s.memory, s.pinned, 4, s.stream));
  IS(read_int(s.memory), 21);
  HOLDS(thread != std::this_thread::get_id());
}

BLOCK(destroyed_stream) {
  Session s;
  IS(cuStreamDestroy(nullptr), CUDA_ERROR_INVALID_HANDLE);
  IS(cuStreamDestroy(CU_STREAM_PER_THREAD), CUDA_ERROR_INVALID_HANDLE);
  OK(cuStreamDestroy(s.stream));
  CUstream next = new_stream();
  HOLDS(next == s.stream);
  OK(cuStreamDestroy(next));
  DANGLING(cuStreamQuery(s.stream), kSegfault);
}

BLOCK(stream_destroyed_twice) {
  Session s;
  OK(cuStreamDestroy(s.stream));
  DANGLING(cuStreamDestroy(s.stream), kSegfault);
}

BLOCK(destroyed_event) {
  Session s;
  IS(cuEventDestroy(nullptr), CUDA_ERROR_INVALID_HANDLE);
  OK(cuEventQuery(s.event));
  OK(cuEventDestroy(s.event));
  DANGLING(cuEventRecord(s.event, s.stream), kSegfault);
}

BLOCK(event_destroyed_twice) {
  Session s;
  OK(cuEventDestroy(s.event));
  DANGLING(cuEventDestroy(s.event), kSegfault);
}

}  // namespace cuvet::conformance
