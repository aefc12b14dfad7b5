// Where every hooked call arrives.
#include <driver_types.h>

#include <utility>

#include "interposer/dispatch/proc_address.h"
#include "interposer/dispatch/small_getters.h"
#include "interposer/features/callbacks.h"
#include "interposer/features/compilers/jit_log.h"
#include "interposer/features/digests/hashed_call.h"
#include "interposer/features/libraries/call.h"
#include "interposer/features/split_gpu.h"
#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

using trace::CallClass;
using trace::RecordKind;

// What the features do around a call that is recorded in full. A feature that follows calls is listed in these two.
// Launches, copies and event calls that succeed come here only if the process `follows_work`.
void before_real_call(Call& call) {
  call.thread.process().driver.before(call);
  call.thread.process().captures.before(call);
  call.thread.process().host_uses.before(call);
  jit_log_before(call);
}

void after_real_call(Call& call, int status) {
  call.thread.process().captures.after(call, status);
  call.thread.process().driver.after(call, status);
  jit_log_after(call, status);
  if (call.thread.library.open_call != nullptr && call.function.call_class == CallClass::kAllocate && status == 0)
    call.thread.library.allocations.push({call.value(trace::Role::kTarget), call.value(trace::Role::kSize)});
}

[[gnu::always_inline]] inline uint64_t invoke(Call& call, const Frame& frame) {
  const NotBusy not_busy(call.thread);
  return call.hook.invoke(frame);
}

// No lock is held during the real call, which may crash, be cancelled, or call back into CUDA.
[[gnu::always_inline]] inline uint64_t call_real(Call& call, const Frame& frame) {
  Thread& thread = call.thread;
  const Hook* outer = thread.in_call;
  thread.in_call = &call.hook;
  const uint64_t result = invoke(call, frame);
  thread.in_call = outer;
  call.memory.forget();
  return result;
}

uint64_t call_with_callback(Call& call) {
  const WatchedCallback callback(call);
  const uint64_t result = call_real(call, callback.frame());
  if (static_cast<int>(result) != CUDA_SUCCESS) callback.refused();
  return result;
}

[[gnu::noinline]] uint64_t call_with_hashes(Call& call) {
  HashedCall hashed(call);
  const uint64_t result = call_real(call, call.frame);
  hashed.finish(static_cast<int>(result));
  return result;
}

int status_of(const Call& call, uint64_t result) {
  const bool returns_text =
      call.function.library == trace::Library::kNvrtc && std::string_view(call.function.name) == "nvrtcGetErrorString";
  return returns_text ? 0 : static_cast<int>(result);
}

// `kMayPoll` is false where the call is known to be no query.
template <bool kMayPoll = true>
[[gnu::always_inline]] inline void write_entry(Call& call, uint32_t function) {
  const KeepErrno keep;
  Thread& thread = call.thread;
  Process& process = thread.process();
  call.time = process.clock.now();
  process.driver.note_context(call);
  if (call.hook.kernel_argument != trace::kNoArgument) call.kernel = call.argument(call.hook.kernel_argument);
  call.stack = stack_id(call, thread, thread.stacks, process.stacks);
  const bool is_query = kMayPoll && call.function.call_class == CallClass::kQuery;
  if (is_query) thread.poll.before(call);
  thread.payload.start().numbers(function, call.stack);
  put_fields(call, false);
  // The recorder is slow the first time that it sees a stack or a kernel. The clock is read again so that this is not
  // counted as the call's own time.
  if (std::exchange(has_held_lock, false)) [[unlikely]]
    call.time = process.clock.now();
  thread.payload.numbers(thread.advance_to(call.time));
  thread.lane.append(RecordKind::kEnter, thread.payload);
  if (is_query) thread.poll.entry_written(thread.lane);
  for (const uint64_t address : thread.kernels.host_regions.take_new()) [[unlikely]] {
    if (is_host_memory(call.hook.driver, address)) thread.remark(trace::RemarkKind::kHostMemory, address);
  }
}

[[gnu::noinline]] void append_exit(Call& call, int status, uint64_t elapsed) {
  const KeepErrno keep;
  Thread& thread = call.thread;
  thread.payload.start().numbers(elapsed, static_cast<uint32_t>(status));
  if (status == 0 && call.hook.has_outputs) put_fields(call, true);
  thread.lane.append(RecordKind::kExit, thread.payload);
}

[[gnu::noinline]] void write_exit(Call& call, int status) {
  const KeepErrno keep;
  Thread& thread = call.thread;
  Process& process = thread.process();
  if (status == CUDA_SUCCESS) process.host_uses.after_success(call);
  const uint64_t time = process.clock.now();
  const CallClass call_class = call.function.call_class;
  after_real_call(call, status);
  if (call_class == CallClass::kQuery && thread.poll.absorb(call, status, time)) return;
  append_exit(call, status, thread.advance_to(time));
  if (call_class == CallClass::kQuery) thread.poll.exit_written(call, status);
  // Getters do not ask for the context, so it is brought up to date after whatever can change it.
  const bool may_switch = call_class == CallClass::kSetContext ||
                          ((call_class == CallClass::kCreate || call_class == CallClass::kDestroy) &&
                           call.type(trace::Role::kTarget) == "CUcontext");
  if (may_switch) process.driver.note_context(call);
}

[[gnu::noinline]] uint64_t record_in_full(Call& call, uint32_t function) {
  write_entry(call, function);
  before_real_call(call);
  call.thread.driver_log.clear();
  const bool has_callback = call.function.call_class == CallClass::kHostFunction;
  const uint64_t result = has_callback                           ? call_with_callback(call)
                          : call.thread.process().hashes_buffers ? call_with_hashes(call)
                                                                 : call_real(call, call.frame);
  if (call.thread.is_of_this_process()) write_exit(call, status_of(call, result));
  return result;
}

[[gnu::noinline]] void record_afterwards(Call& call, int status) {
  write_entry(call, call.thread.process().definitions.function(call.hook));
  write_exit(call, status);
}

void write_getter(Call& call, uint32_t function, uint64_t result) {
  if (const int status = status_of(call, result); status == 0) {
    call.thread.getters.record(call, function);
  } else {
    record_afterwards(call, status);
  }
  call.thread.lane.set_getter_in_flight(0);
}

uint64_t record_getter(Call& call, uint32_t function) {
  open_small_getter(call.hook, call.thread.owner);
  call.thread.lane.set_getter_in_flight(function);
  call.thread.driver_log.clear();
  const uint64_t result = call_real(call, call.frame);
  if (call.thread.is_of_this_process()) write_getter(call, function, result);
  return result;
}

Call call_of(Thread& thread, const Hook& hook, const Frame& frame) {
  return {{hook, *hook.function, frame, HostMemory(thread.stack, reinterpret_cast<uintptr_t>(&frame))}, thread};
}

// The short path for launches, copies and event calls. It writes what record() would, but skips the features that
// these calls do not concern.
[[gnu::always_inline]] inline uint64_t record_work(Thread& thread, const Hook& hook, const Frame& frame) {
  const Busy busy(thread);
  Call call = call_of(thread, hook, frame);
  write_entry<false>(call, thread.process().definitions.function(hook));
  thread.driver_log.clear();
  const uint64_t result = call_real(call, frame);
  if (thread.is_of_this_process()) [[likely]] {
    if (static_cast<int>(result) != CUDA_SUCCESS) [[unlikely]] {
      write_exit(call, static_cast<int>(result));
    } else {
      if (hook.kernel_argument == trace::kNoArgument) thread.process().host_uses.after_success(call);
      append_exit(call, CUDA_SUCCESS, thread.advance_to(thread.process().clock.now()));
    }
  }
  return result;
}

bool is_plain_getter(const Call& call) {
  const CallClass call_class = call.function.call_class;
  if (call_class != CallClass::kGetter && call_class != CallClass::kProbe && call_class != CallClass::kLookUp)
    return false;
  // The analyzer needs to know at which point of a capture the program was given its graph and nodes.
  if (call.function.variant == trace::Variant::kCapture && call.thread.process().captures.any()) return false;
  const uint8_t stream = call.function.stream_field;
  return stream == trace::kNoArgument ||
         call.thread.process().driver.is_live_stream(call.argument(call.function.fields[stream].argument));
}

uint64_t record(Thread& thread, const Hook& hook, const Frame& frame) {
  const Busy busy(thread);
  Call call = call_of(thread, hook, frame);
  const uint32_t function = thread.process().definitions.function(hook);
  return is_plain_getter(call) ? record_getter(call, function) : record_in_full(call, function);
}

// A runtime call is recorded only when the runtime has shut down and refuses it. In any other case it shows as the
// driver calls that it makes.
[[gnu::noinline]] uint64_t call_runtime(const Hook& hook, const Frame& frame) {
  const uint64_t result = hook.invoke(frame);
  if (static_cast<int>(result) != cudaErrorCudartUnloading) return result;
  if_recording([&](Thread& thread) {
    Call call = call_of(thread, hook, frame);
    record_afterwards(call, static_cast<int>(result));
  });
  return result;
}

[[gnu::noinline]] void note_unknown_function(const Hook& hook) {
  Thread* thread = recording_thread();
  if (thread == nullptr) return;
  if (hook.unknown_name[0] != 0) {
    thread->process().definitions.function(hook);
  } else {
    thread->process().file.count_skipped_call();
  }
}

[[gnu::hot, gnu::noinline]] Outcome call_library(const Hook& hook, const Frame& frame) {
  Thread* thread = recording_thread();
  // A call inside another, such as one from a callback, is part of the outer one.
  if (thread == nullptr || thread->library.open_call > &frame) return {.jump_to = hook.real};
  return {LibraryCall(*thread, hook, frame).run()};
}

[[gnu::hot, gnu::noinline]] Outcome dispatch(const Hook* hook, const Frame* frame) {
  if (hook == nullptr) [[unlikely]]
    return {CUDA_ERROR_NOT_FOUND};
  const trace::FunctionSpec* function = hook->function;
  if (function == nullptr && hook->library_function != nullptr) return call_library(*hook, *frame);
  if (function == nullptr) [[unlikely]]
    return note_unknown_function(*hook), Outcome{.jump_to = hook->real};
  if (function->call_class == CallClass::kRuntimeRelease) return {call_runtime(*hook, *frame)};
  if (hook->is_split) [[unlikely]]
    note_split_caller(frame->return_address);

  Thread* thread = recording_thread();
  // Another tool's shim may pass a call on through a pointer that we wrapped as well; it is still one call.
  const bool is_echo = thread != nullptr && thread->in_call != nullptr && thread->in_call->function == function &&
                       thread->in_call->real != hook->real;
  const bool is_look_up = function->call_class == CallClass::kLookUp;
  if ((thread == nullptr || is_echo) && !is_look_up) return {.jump_to = hook->real};
  const uint64_t result = thread == nullptr || is_echo ? hook->invoke(*frame) : record(*thread, *hook, *frame);
  if (is_look_up && static_cast<int>(result) == CUDA_SUCCESS) wrap_proc_address(*hook, *frame);
  return {result};
}

}  // namespace

[[gnu::hot]] Outcome cuvet_dispatch(uint32_t stub, const Frame* frame) {
  const Unsanitized unsanitized;
  const Hook* hook = hook_of(stub, frame->return_address);
  Thread* thread = hook != nullptr && hook->is_work ? recording_thread() : nullptr;
  if (thread == nullptr || thread->in_call != nullptr || thread->process().follows_work) [[unlikely]]
    return dispatch(hook, frame);
  return {record_work(*thread, *hook, *frame)};
}

Outcome cuvet_after_getter(uint32_t, const Frame* frame) {
  const uint64_t result = frame->integers[kSmallGetterArguments];
  const Unsanitized unsanitized;
  const Busy busy(*this_thread);
  const Hook& hook = *std::exchange(this_thread->in_call, nullptr);
  Call call = call_of(*this_thread, hook, *frame);
  if (call.thread.process().file.recording()) {
    write_getter(call, hook.number + 1, result);
  } else {
    // Recording has stopped, so from now on this getter goes through dispatch(), which jumps straight to the driver.
    open_small_getter(hook, nullptr);
    call.thread.lane.set_getter_in_flight(0);
  }
  return {result};
}

}  // namespace cuvet::interposer
