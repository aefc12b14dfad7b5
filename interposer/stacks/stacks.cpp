#include "interposer/stacks/stacks.h"

#include <utility>

#include "interposer/support/settings.h"
#include "interposer/support/x86_64_signals.h"
#include "interposer/writer/blind_spots.h"

namespace cuvet::interposer {
namespace {

using trace::CallClass;
using trace::FrameKind;

// A thread without Python frames, such as PyTorch's autograd worker, borrows those of the "waiter": the Python thread
// that it works for. Reading another thread's frames takes a system call, so they are read again only if the waiter has
// recorded a call since, if this thread has paused for long enough to have been given new work, or if the last reading
// has become old.
constexpr uint64_t kPauseNanoseconds = 500'000;
constexpr uint64_t kOldestInferenceNanoseconds = 5'000'000;

// The call whose stack is wanted, with the state of its thread and its process.
struct StackRequest {
  HookedCall& call;
  ThreadWriter& writer;
  ThreadStacks& own;
  SharedStacks& shared;
};

void offer_as_waiter(const StackRequest& request, uintptr_t state) {
  const auto& [call, writer, stacks, shared] = request;
  // A worker that runs some Python code, as autograd does for a checkpoint, goes on working for the same thread.
  if (stacks.inferred_from != 0 && shared.waiter.load(std::memory_order_relaxed) != nullptr) return;
  stacks.python_state.store(state, std::memory_order_relaxed);
  const bool launches = call.function.call_class == CallClass::kLaunch;
  const bool has_launched = shared.waiter_has_launched.load(std::memory_order_relaxed);
  if (launches && !has_launched) shared.waiter_has_launched = true;
  if ((launches || !has_launched) && shared.waiter.load(std::memory_order_relaxed) != &stacks) shared.waiter = &stacks;
}

uint64_t progress_of(const ThreadStacks& waiter) {
  return mix(reinterpret_cast<uintptr_t>(&waiter), waiter.lane->progress());
}

// Uses the last reading of the waiter's frames once more, if it is recent enough.
bool reuse_inference(ThreadStacks& stacks, const ThreadStacks& waiter, uint64_t now) {
  const bool is_recent = progress_of(waiter) == stacks.inferred_from && !stacks.inferred.words.empty() &&
                         now - stacks.inferred_last_used <= kPauseNanoseconds &&
                         now - stacks.inferred_at < kOldestInferenceNanoseconds;
  if (is_recent) stacks.inferred_last_used = now;
  return is_recent;
}

uint64_t inferred_hash(const ThreadStacks& stacks) { return stacks.inferred.hash == 0 ? 0 : stacks.inferred.hash + 1; }

void infer_python_stack(const StackRequest& request) {
  const auto& [call, writer, stacks, shared] = request;
  const ThreadStacks* waiter = shared.waiter.load(std::memory_order_acquire);
  // A thread that only polls, like NCCL's watchdog, does not work for any Python thread.
  if (waiter == nullptr || waiter == &stacks || call.function.call_class == CallClass::kQuery) {
    return stacks.inferred.clear();
  }
  if (reuse_inference(stacks, *waiter, call.time)) return;
  stacks.inferred_from = progress_of(*waiter);
  stacks.inferred_at = stacks.inferred_last_used = call.time;
  if (!Python::is_unchanged(stacks.inferred)) {
    shared.python.read_other(waiter->python_state.load(std::memory_order_relaxed), stacks.inferred);
  }
}

// A hash of the native frames and of the Python frames that go with them. It is computed without collecting the Python
// frames.
struct StackKey {
  uint64_t value;
  bool is_inferred;
};

StackKey key_of_stack(const StackRequest& request, uint64_t native) {
  const Python& python = request.shared.python;
  ThreadStacks& stacks = request.own;
  if (!python.found()) return {mix(native, 0), false};
  const uintptr_t state = python.own_state();
  if (const uint64_t hash = python.hash_own(state, stacks.own))
    return offer_as_waiter(request, state), StackKey{mix(native, hash), false};
  infer_python_stack(request);
  return {mix(native, inferred_hash(stacks)), true};
}

const PythonStack& python_frames(const Python& python, ThreadStacks& stacks, StackKey key) {
  if (key.is_inferred) return stacks.inferred;
  python.read_own(python.found() ? python.own_state() : 0, stacks.own);
  return stacks.own;
}

uint32_t define_stack(const Lock& lock, const StackRequest& request, const StackKey& key) {
  ThreadStacks& stacks = request.own;
  const PythonStack& python = python_frames(request.shared.python, stacks, key);
  Definitions& definitions = request.writer.owner->definitions;
  Payload& payload = definitions.payload(lock);
  const bool is_inferred = &python == &stacks.inferred;
  const PythonFrame* next = python.frames.begin();
  const auto put_python_below = [&](uintptr_t limit) {
    for (; next != python.frames.end() && next->anchor <= limit; ++next) {
      const PythonLine line = request.shared.python.describe(lock, definitions, *next, python.is_unsafe);
      payload.numbers(is_inferred ? FrameKind::kInferredPython : FrameKind::kPython, line.file, line.function,
                      line.line);
    }
  };
  const auto frames = stacks.unwound.frames.view();
  LoadedObject object;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (!is_inferred && i + 1 < frames.size()) put_python_below(frames[i + 1].stack_pointer - 1);
    if (object.segment_of(frames[i].address) == nullptr) object = object_at(frames[i].address);
    if (object.is_cuvet()) continue;
    const uint32_t module = object ? definitions.module(lock, object) : 0;
    payload.numbers(FrameKind::kNative, module, frames[i].address - object.base(), 0U);
  }
  put_python_below(UINTPTR_MAX);
  const uint32_t id = definitions.intern(lock, trace::RecordKind::kStack, payload);
  stacks.ids.set(key.value, id);
  return id;
}

uint64_t hash_of_frames(const Unwound& unwound) {
  uint64_t hash = unload_count.load();
  for (const NativeFrame& frame : unwound.frames) hash = mix(hash, frame.address);
  return hash;
}

[[gnu::cold, gnu::noinline]] uint32_t new_stack_id(const StackRequest& request, uint64_t hint, bool is_remembered) {
  const auto& [call, writer, stacks, shared] = request;
  ProcessWriter& process = *writer.owner;
  const bool has_unwinder = Unwinder::load();
  const bool wants_python = settings().python_stacks;
  writer.note_name();
  const Lock lock;
  if (!has_unwinder) process.definitions.gap(lock, trace::GapKind::kNoUnwinder, kUnwinderLibrary);
  shared.unwinder.unwind(lock, call.frame, call.frame.caller_stack_pointer(), call.memory, stacks.unwound);
  const uint64_t native = hash_of_frames(stacks.unwound);
  if (!is_remembered && stacks.unwound.words_suffice) {
    stacks.remembered.add(call.frame, hint, stacks.unwound.words.view(), native, shared.shares_taken);
  }

  if (const uint32_t* id = stacks.ids.find(key_of_stack(request, native).value)) return *id;
  if (wants_python) shared.python.find(lock, process.definitions);
  write_blind_spots(lock, process);
  return define_stack(lock, request, key_of_stack(request, native));
}

}  // namespace

void SharedStacks::forget(ThreadStacks& ended) {
  ThreadStacks* expected = &ended;
  if (waiter.compare_exchange_strong(expected, nullptr)) waiter_has_launched = false;
  ended.inferred.clear();
  ended.inferred_from = 0;
}

uint32_t stack_id_at(const ucontext_t& where, ThreadWriter& writer, ThreadStacks& stacks, SharedStacks& shared) {
  static constexpr Hook kNoHook{};
  static constexpr trace::FunctionSpec kNoFunction{};
  const Frame frame = frame_at(where);
  HookedCall call{kNoHook, kNoFunction, frame, HostMemory(writer.stack, stack_pointer_at(where)),
                  writer.owner->clock.now()};
  const Lock lock;
  Vector<NativeFrame>& frames = stacks.unwound.frames;
  shared.unwinder.unwind(lock, frame, stack_pointer_at(where), call.memory, stacks.unwound);
  const auto is_on_way_to_recorder = [](const NativeFrame& each) {
    const std::string_view name = object_at(each.address).soname();
    return name.starts_with("libcuvet") || name.starts_with("libcupti") || name.starts_with("libcuda.so");
  };
  frames.erase(frames.begin(), std::ranges::find_if_not(frames, is_on_way_to_recorder));
  const StackRequest request{call, writer, stacks, shared};
  const StackKey key = key_of_stack(request, hash_of_frames(stacks.unwound));
  if (const uint32_t* id = stacks.ids.find(key.value)) return *id;
  return define_stack(lock, request, key);
}

[[gnu::hot, gnu::flatten]] uint32_t stack_id(HookedCall& call, ThreadWriter& writer, ThreadStacks& stacks,
                                             SharedStacks& shared) {
  // All of the runtime's launches come from one return address and at only a few depths, so the kernel is the best hint
  // at the call path.
  const uint64_t hint = call.kernel;
  const uint64_t native = stacks.remembered.find(call.frame, call.memory, hint);
  const uint32_t* id =
      native != 0 ? stacks.ids.find(key_of_stack({call, writer, stacks, shared}, native).value) : nullptr;
  if (id != nullptr) [[likely]]
    return *id;
  return new_stack_id({call, writer, stacks, shared}, hint, native != 0);
}

uint32_t known_python_stack_id(ThreadStacks& stacks, const SharedStacks& shared, uint64_t now) {
  const Python& python = shared.python;
  // Until a kernel has been launched, any thread that comes by may become the waiter.
  if (!python.found() || !shared.waiter_has_launched.load(std::memory_order_relaxed) || python.is_finalizing())
    return 0;
  uint64_t hash = python.hash_directly(python.own_state());
  const ThreadStacks* waiter = shared.waiter.load(std::memory_order_acquire);
  if (hash == 0 && waiter != nullptr && reuse_inference(stacks, *waiter, now)) hash = inferred_hash(stacks);
  const uint32_t* id = hash != 0 ? stacks.ids.find(mix(0, hash)) : nullptr;
  return id != nullptr ? *id : 0;
}

uint32_t python_stack_id(HookedCall& call, ThreadWriter& writer, ThreadStacks& stacks, SharedStacks& shared) {
  const StackRequest request{call, writer, stacks, shared};
  const StackKey key = key_of_stack(request, 0);
  if (key.value == mix(0, 0)) return 0;
  if (const uint32_t* id = stacks.ids.find(key.value)) [[likely]]
    return *id;
  stacks.unwound.frames.clear();
  const Lock lock;
  return define_stack(lock, request, key);
}

}  // namespace cuvet::interposer
