// libcuvet_cupti.so: gets the GPU's own times from CUPTI's activity API. It is preloaded for --gpu-timing and
// --runtime-calls only.
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "interposer/cupti/runtime_calls.h"
#include "interposer/support/text.h"
#include "interposer/support/timing_link.h"

namespace cuvet::interposer {
namespace {

// About a thousand records. What a buffer holds is lost if the process is killed.
constexpr size_t kBufferSize = 256 << 10;
constexpr std::array kKinds = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                               CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
// A newer CUPTI has more driver functions than this build's header.
constexpr CUpti_CallbackId kMaxCallbackId = 2048;
constexpr char kHeldElsewhere[] = "another profiler holds CUPTI";

enum class State : uint8_t { kNotStarted, kRecording, kOver };

// The calls whose work has not been reported yet, by CUPTI's correlation id.
struct Cause {
  std::atomic<uint32_t> correlation;
  std::atomic<uint32_t> thread;
  std::atomic<uint64_t> enter;
};
Cause causes[1 << 18]{};  // Without the braces GCC would zero it at load; Clang finds it too large for constinit.

// Recursive, since CUPTI may call its own exports.
pthread_mutex_t state_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
State state;
bool is_changing_state;
std::atomic<pid_t> owner;  // CUPTI does not survive a fork
Cupti cupti;
RecorderLink recorder;
CUpti_SubscriberHandle subscriber;
uint64_t clock_offset;

void on_call(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) return on_runtime_call(recorder, id, call);
  if (call.callbackSite != CUPTI_API_ENTER) return;
  const CallTag tag = recorder.current_call();
  Cause& cause = causes[call.correlationId % std::size(causes)];
  cause.thread.store(tag.thread, std::memory_order_relaxed);
  cause.enter.store(tag.enter, std::memory_order_relaxed);
  cause.correlation.store(call.correlationId, std::memory_order_release);
}

const char* direction_of(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return "host to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return "device to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return "host to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return "peer to peer";
    default: return "device to device";
  }
}

template <class Record>
void add(const Record& record, SpanKind kind, const char* name) {
  // A forced flush also hands over work that has not finished.
  if (record.start == 0 || record.end < record.start) return;
  const Cause& cause = causes[record.correlationId % std::size(causes)];
  const bool is_known = cause.correlation.load(std::memory_order_acquire) == record.correlationId;
  recorder.add_span({record.start + clock_offset, record.end + clock_offset,
                     is_known ? CallTag{cause.enter, cause.thread} : CallTag{}, record.deviceId, kind,
                     name != nullptr ? name : ""});
}

// Newer versions of these structs only add members at the end.
void add_record(const CUpti_Activity* record) {
  if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    add(kernel, SpanKind::kKernel, kernel.name);
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto& copy = *reinterpret_cast<const CUpti_ActivityMemcpy5*>(record);
    add(copy, SpanKind::kCopy, direction_of(copy.copyKind));
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
    const auto& copy = *reinterpret_cast<const CUpti_ActivityMemcpyPtoP4*>(record);
    add(copy, SpanKind::kCopy, direction_of(copy.copyKind));
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    add(*reinterpret_cast<const CUpti_ActivityMemset4*>(record), SpanKind::kMemset, "memset");
  }
}

void on_buffer_wanted(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::calloc(kBufferSize, 1));
  *size = *buffer != nullptr ? kBufferSize : 0;
  *max_records = 0;
}

void on_buffer_filled(CUcontext context, uint32_t stream, uint8_t* buffer, size_t, size_t used) {
  for (CUpti_Activity* record = nullptr; cupti.next_record(buffer, used, &record) == CUPTI_SUCCESS;) add_record(record);
  std::free(buffer);
  size_t dropped = 0;
  if (cupti.dropped_records(context, stream, &dropped) == CUPTI_SUCCESS && dropped != 0)
    recorder.note_missing_times("CUPTI dropped some of them, so the GPU may look more idle than it was");
}

// Measures the difference between CUPTI's clock and ours, from the quickest of a few readings. CUPTI could be given our
// clock instead, but that would change the times of a profiler that takes over later.
CUptiResult measure_clock_offset() {
  uint64_t closest = UINT64_MAX;
  for (int attempt = 0; attempt < 8; ++attempt) {
    uint64_t theirs = 0;
    const uint64_t before = recorder.now();
    if (const CUptiResult result = cupti.timestamp(&theirs); result != CUPTI_SUCCESS) return result;
    const uint64_t took = recorder.now() - before;
    if (took < closest) closest = took, clock_offset = before + took / 2 - theirs;
  }
  return CUPTI_SUCCESS;
}

CUptiResult enable() {
  if (recorder.wants_runtime_calls) enable_runtime_calls(cupti, subscriber);
  if (!recorder.wants_times) return CUPTI_SUCCESS;
  for (CUpti_CallbackId id = 1; id < kMaxCallbackId; ++id) {
    const char* text = nullptr;
    if (cupti.callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &text) != CUPTI_SUCCESS || text == nullptr) continue;
    const std::string_view name = text;
    if (name.starts_with("cuLaunch") || name.starts_with("cuMemcpy") || name.starts_with("cuMemset") ||
        name.starts_with("cuGraphLaunch"))
      cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  CUptiResult result = measure_clock_offset();
  if (result == CUPTI_SUCCESS) result = cupti.register_buffers(on_buffer_wanted, on_buffer_filled);
  for (const CUpti_ActivityKind kind : kKinds) result = result == CUPTI_SUCCESS ? cupti.enable(kind) : result;
  return result;
}

void release() {
  if (recorder.wants_times) {
    for (const CUpti_ActivityKind kind : kKinds) cupti.disable(kind);
    cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  }
  cupti.unsubscribe(subscriber);
}

template <class Change>
void change_state(Change change) {
  if (owner != 0 && owner != getpid()) return;
  pthread_mutex_lock(&state_mutex);
  if (!is_changing_state) {
    is_changing_state = true;
    change();
    is_changing_state = false;
  }
  pthread_mutex_unlock(&state_mutex);
}

void flush_at_exit() {
  change_state([] {
    if (state == State::kRecording) cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  });
}

bool take_cupti() {
  if (state != State::kNotStarted) return recorder.note_gap(kHeldElsewhere), false;
  if (!load_cupti(cupti)) return recorder.note_gap("libcupti was not found; set CUVET_CUPTI to its path"), false;
  CUptiResult result = cupti.subscribe(&subscriber, on_call, nullptr);
  if (result == CUPTI_SUCCESS) {
    result = enable();
    if (result != CUPTI_SUCCESS) release();
  }
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return recorder.note_gap(kHeldElsewhere), false;
  if (result != CUPTI_SUCCESS) {
    const char* name = "an unknown error";
    cupti.result_string(result, &name);
    return recorder.note_gap((ShortText() << "CUPTI refused to start, with " << name).c_str()), false;
  }
  // Registered after the driver's own exit handler, and so run before it.
  if (recorder.wants_times) std::atexit(flush_at_exit);
  return true;
}

bool start(const RecorderLink& link) {
  bool has_started = false;
  change_state([&] {
    owner = getpid();
    recorder = link;
    has_started = take_cupti();
    state = has_started ? State::kRecording : State::kOver;
  });
  return has_started;
}

void give_way() {
  change_state([] {
    if (state == State::kRecording) {
      release();
      recorder.note_gap("a profiler in the program took CUPTI over, and none were recorded from then on");
    }
    state = State::kOver;
  });
}

template <class Function, class... Arguments>
CUptiResult hand_over(const char* name, const void* caller, Arguments... arguments) {
  auto* real = reinterpret_cast<Function*>(real_cupti_function(name, caller));
  if (real == nullptr) return CUPTI_ERROR_NOT_INITIALIZED;
  give_way();
  return real(arguments...);
}

}  // namespace
}  // namespace cuvet::interposer

using namespace cuvet::interposer;

#pragma GCC visibility push(default)
extern "C" {

extern const TimingLink cuvet_timing_link;
const TimingLink cuvet_timing_link = {start, give_way};

// CUPTI serves one client at a time, and the program's own comes first. These are the calls that a client starts with.
#define CUVET_HAND_OVER(name, ...) return hand_over<decltype(name)>(#name, __builtin_return_address(0), __VA_ARGS__)

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
  CUVET_HAND_OVER(cuptiSubscribe, handle, callback, data);
}
#if CUPTI_API_VERSION >= 130000
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data,
                              CUpti_SubscriberParams* parameters) {
  CUVET_HAND_OVER(cuptiSubscribe_v2, handle, callback, data, parameters);
}
#endif
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc wanted,
                                           CUpti_BuffersCallbackCompleteFunc filled) {
  CUVET_HAND_OVER(cuptiActivityRegisterCallbacks, wanted, filled);
}
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  CUVET_HAND_OVER(cuptiActivityRegisterTimestampCallback, clock);
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { CUVET_HAND_OVER(cuptiActivityEnable, kind); }
}
#pragma GCC visibility pop
