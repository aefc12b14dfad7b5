#include "interposer/features/callbacks.h"

#include "interposer/features/state.h"

namespace cuvet::interposer {

struct PendingCallback {
  std::atomic<uint64_t> token;  // 0 while the slot is free
  uint64_t function;
  void* data;
};

namespace {

// Both cuLaunchHostFunc and cuStreamAddCallback take the stream, the function and its data, in that order.
constexpr size_t kFunctionArgument = 1;
constexpr size_t kDataArgument = 2;

constinit Chain<PendingCallback, 8192> pending_callbacks{};
std::atomic<uint64_t> last_token;

// Null if memory has run out.
PendingCallback* claim_slot(uint64_t token) {
  for (auto* block = &pending_callbacks; block != nullptr; block = block->next_or_new()) {
    PendingCallback& pending = block->entries[token % std::size(block->entries)];
    if (uint64_t free = 0; pending.token.compare_exchange_strong(free, token)) return &pending;
  }
  return nullptr;
}

struct Started {
  uint64_t function;
  void* data;
};

Started start(void* slot) {
  auto& pending = *static_cast<PendingCallback*>(slot);
  const Started started{pending.function, pending.data};
  const uint64_t token = pending.token.exchange(0);
  if (Thread* thread = recording_thread()) {
    const Busy busy(*thread);
    thread->process().host_uses.host_function_starts(*thread, token);
    thread->payload.start().number(thread->advance_to(thread->process().clock.now())).number(token);
    thread->lane.append(trace::RecordKind::kCallback, thread->payload);
  }
  return started;
}

// The record has a time of its own and leaves the lane's as it is, so a reader that skips it loses nothing.
void note_return() {
  const KeepErrno keep;
  if (Thread* thread = recording_thread()) {
    const Busy busy(*thread);
    thread->lane.append(trace::RecordKind::kCallbackReturn,
                        thread->payload.start().number(thread->process().clock.now()));
  }
}

void run_host_function(void* slot) {
  const Started started = start(slot);
  reinterpret_cast<CUhostFn>(started.function)(started.data);
  note_return();
}

void run_stream_callback(CUstream stream, CUresult status, void* slot) {
  const Started started = start(slot);
  reinterpret_cast<CUstreamCallback>(started.function)(stream, status, started.data);
  note_return();
}

}  // namespace

WatchedCallback::WatchedCallback(Call& call) : frame_(call.frame) {
  // During a capture the function is left as it is: a graph may run it any number of times, and the program can read it
  // back from the graph's node.
  if (call.thread.process().captures.any() || call.argument(kFunctionArgument) == 0) return;
  const uint64_t token = last_token.fetch_add(1) + 1;
  pending_ = claim_slot(token);
  if (pending_ == nullptr) {
    call.thread.process().file.stop_for_lack_of_memory(Lock());
    return;
  }
  pending_->function = call.argument(kFunctionArgument);
  pending_->data = reinterpret_cast<void*>(call.argument(kDataArgument));
  const bool takes_status = call.function.parameters.size() > kDataArgument + 1;
  frame_.integers[kFunctionArgument] =
      takes_status ? reinterpret_cast<uint64_t>(&run_stream_callback) : reinterpret_cast<uint64_t>(&run_host_function);
  frame_.integers[kDataArgument] = reinterpret_cast<uint64_t>(pending_);
  call.thread.remark(trace::RemarkKind::kCallbackToken, token);
  call.thread.process().host_uses.host_function_submitted(call, token);
}

void WatchedCallback::refused() {
  if (pending_ != nullptr) pending_->token = 0;
}

}  // namespace cuvet::interposer
