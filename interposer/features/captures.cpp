#include "interposer/features/captures.h"

#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

bool is_per_thread(uint64_t stream) { return stream == reinterpret_cast<uint64_t>(CU_STREAM_PER_THREAD); }

bool is_not_capturing(const Driver& driver, uint64_t stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  return CUVET_DRIVER(driver, cuStreamIsCapturing)(reinterpret_cast<CUstream>(stream), &status) == CUDA_SUCCESS &&
         status == CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace

// The per-thread handle stands for another stream in each thread and in each context.
bool Captures::is_on(const Capture& capture, uint64_t stream, const Thread& thread) {
  return capture.stream == stream &&
         (!is_per_thread(stream) || (capture.thread == thread.serial && capture.context == thread.context));
}

template <class Matches>
void Captures::remove_if(const Lock&, Matches matches) {
  open_.erase_if(matches);
  any_ = !open_.empty();
}

// A handle can be listed twice for a moment: a second capture on one stream is about to be refused, or another thread
// has been given the handle of a stream whose destruction has only just returned.
void Captures::remove_one(uint64_t stream, const Thread& thread, bool newest) {
  const Lock lock;
  const Capture* chosen = nullptr;
  for (const Capture& capture : open_) {
    if (is_on(capture, stream, thread) && (chosen == nullptr || newest)) chosen = &capture;
  }
  remove_if(lock, [&](const Capture& capture) { return &capture == chosen; });
}

void Captures::before(Call& call) {
  const Driver* driver = call.hook.driver;
  if (call.function.call_class != trace::CallClass::kBeginCapture || driver == nullptr) return;
  Process& process = call.thread.process();
  Capture capture{stream_of(call), call.thread.context, 0, call.thread.serial};
  // A stream's context need not be the current one. Asking about a handle that may be dead could crash.
  const bool may_ask = !is_per_thread(capture.stream) && process.driver.is_live_stream(capture.stream);
  using GetContexts = CUresult(uint64_t, uint64_t*, uint64_t*);  // not in the header of CUDA 12.4
  if (may_ask)
    driver->object.function<GetContexts>("cuStreamGetCtx_v2")(capture.stream, &capture.context, &capture.green_context);
  const Lock lock;
  open_.push(capture);
  if (open_.failed()) process.file.stop_for_lack_of_memory(lock);
  any_ = true;
}

void Captures::after(Call& call, int result) {
  using enum trace::CallClass;
  if (!any() || call.hook.driver == nullptr) return;
  const trace::CallClass call_class = call.function.call_class;
  const bool succeeded = result == CUDA_SUCCESS;
  if (call_class == kBeginCapture && !succeeded) remove_one(stream_of(call), call.thread, true);
  if (call_class == kEndCapture) {
    const uint64_t stream = stream_of(call);
    const bool has_ended =
        succeeded || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED || result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    // CUDA does not say which other refusals end the capture, such as that of a call from the wrong thread.
    const bool may_ask = result != CUDA_ERROR_INVALID_HANDLE && result != CUDA_ERROR_CONTEXT_IS_DESTROYED &&
                         result != CUDA_ERROR_INVALID_CONTEXT && result != CUDA_ERROR_DEINITIALIZED;
    if (has_ended || (may_ask && is_not_capturing(*call.hook.driver, stream))) remove_one(stream, call.thread, false);
  }
  if (call_class == kDestroy && succeeded && call.type(trace::Role::kTarget) == "CUstream")
    remove_one(call.value(trace::Role::kTarget), call.thread, false);
}

void Captures::context_ended(uint64_t context) {
  if (!any() || context == 0) return;
  remove_if(Lock(),
            [&](const Capture& capture) { return capture.context == context || capture.green_context == context; });
}

void Captures::thread_ended(const Lock& lock, uint32_t thread) {
  remove_if(lock, [&](const Capture& capture) { return is_per_thread(capture.stream) && capture.thread == thread; });
}

}  // namespace cuvet::interposer
