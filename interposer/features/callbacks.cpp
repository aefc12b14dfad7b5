#include "interposer/features/callbacks.h"

#include "interposer/features/state.h"
#include "interposer/support/shared_table.h"

namespace cuvet::interposer {
namespace {

// Both cuLaunchHostFunc and cuStreamAddCallback take the stream, the function and its data, in that order.
constexpr size_t kFunctionArgument = 1;
constexpr size_t kDataArgument = 2;

struct PendingCallback {
  uint64_t token;
  uint64_t function;
  void* data;
};

constinit SharedTable<PendingCallback, 8192> pending_callbacks{};  // by token
std::atomic<uint64_t> last_token;

PendingCallback start(void* entry) {
  const PendingCallback started = *static_cast<PendingCallback*>(entry);
  pending_callbacks.erase(started.token);
  if_recording([&](Thread& thread) {
    thread.process().host_uses.host_function_starts(thread, started.token);
    thread.payload.start().numbers(thread.advance_to(thread.process().clock.now()), started.token);
    thread.lane.append(trace::RecordKind::kCallback, thread.payload);
  });
  return started;
}

// The record has a time of its own and leaves the lane's as it is, so a reader that skips it loses nothing.
void note_return(Thread& thread) {
  thread.lane.append(trace::RecordKind::kCallbackReturn, thread.payload.start().number(thread.process().clock.now()));
}

void run_host_function(void* entry) {
  const PendingCallback started = start(entry);
  reinterpret_cast<CUhostFn>(started.function)(started.data);
  if_recording(note_return);
}

void run_stream_callback(CUstream stream, CUresult status, void* entry) {
  const PendingCallback started = start(entry);
  reinterpret_cast<CUstreamCallback>(started.function)(stream, status, started.data);
  if_recording(note_return);
}

}  // namespace

WatchedCallback::WatchedCallback(Call& call) : frame_(call.frame) {
  // During a capture the function is left as it is: a graph may run it any number of times, and the program can read it
  // back from the graph's node.
  if (call.thread.process().captures.any() || call.argument(kFunctionArgument) == 0) return;
  token_ = ++last_token;
  PendingCallback* pending = pending_callbacks.add(token_);
  if (pending == nullptr) {
    call.thread.process().file.stop_for_lack_of_memory(Lock());
    return;
  }
  *pending = {token_, call.argument(kFunctionArgument), reinterpret_cast<void*>(call.argument(kDataArgument))};
  const bool takes_status = call.function.parameters.size() > kDataArgument + 1;
  frame_.integers[kFunctionArgument] =
      takes_status ? reinterpret_cast<uint64_t>(&run_stream_callback) : reinterpret_cast<uint64_t>(&run_host_function);
  frame_.integers[kDataArgument] = reinterpret_cast<uint64_t>(pending);
  call.thread.remark(trace::RemarkKind::kCallbackToken, token_);
  call.thread.process().host_uses.host_function_submitted(call, token_);
}

void WatchedCallback::refused() const { pending_callbacks.erase(token_); }

}  // namespace cuvet::interposer
