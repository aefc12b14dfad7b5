#include "interposer/features/pieces/recording.h"

#include "interposer/features/state.h"
#include "interposer/support/settings.h"

namespace cuvet::interposer {
namespace {

// Stacks are looked up for calls, so a piece's event poses as a call that allocates.
constinit const trace::FunctionSpec kAllocatorFunction{.call_class = trace::CallClass::kAllocate};
constinit const Hook kAllocatorHook{.function = &kAllocatorFunction};

uint32_t stack_of(const PieceEvent& event, HookedCall& call, Thread& thread) {
  SharedStacks& shared = thread.process().stacks;
  // A framework's native frames say nothing about the user's line, and comparing them would be most of the cost.
  const uint32_t id =
      event.allocator == trace::Allocator::kNvtx ? 0 : python_stack_id(call, thread, thread.stacks, shared);
  return id != 0 ? id : stack_id(call, thread, thread.stacks, shared);
}

// The lane's time is not advanced, since a reader that skips this record must still get the calls' times right.
bool append_piece(Thread& thread, const PieceEvent& event, uint64_t time, uint32_t stack) {
  const bool fits = thread.lane.append_numbers(
      trace::RecordKind::kPiece, event.action, event.allocator, event.pool, time - std::min(time, thread.last_time),
      stack, zigzag(static_cast<int64_t>(event.address - thread.last_piece)), event.size);
  if (fits) thread.last_piece = event.address;
  return fits;
}

// A step of training has more tensor events than launches, and nearly all have a known stack. Those need no saved
// registers, no room on the stack and no care for errno.
bool record_if_known(const PieceEvent& event) {
  Thread* thread = this_thread;
  if (thread == nullptr || !thread->is_of_this_process() || thread->busy || !thread->process().file.recording() ||
      event.allocator == trace::Allocator::kNvtx)
    return false;
  const Busy busy(*thread);
  const uint64_t time = thread->process().clock.now();
  const uint32_t stack = known_python_stack_id(thread->stacks, thread->process().stacks, time);
  return stack != 0 && append_piece(*thread, event, time, stack);
}

}  // namespace

bool follows_pieces() { return settings().follows_pieces && settings().trace_directory != nullptr; }

[[gnu::hot, gnu::flatten]] void record_piece(const PieceEvent& event) {
  if (!record_if_known(event)) cuvet_enter_piece(&event);
}

Outcome cuvet_write_piece(uint32_t, const Frame* frame) {
  const auto& event = *reinterpret_cast<const PieceEvent*>(frame->integers[0]);
  if_recording([&](Thread& thread) {
    HookedCall call{kAllocatorHook, kAllocatorFunction, *frame,
                    HostMemory(thread.stack, reinterpret_cast<uintptr_t>(frame)), thread.process().clock.now()};
    const uint32_t stack = stack_of(event, call, thread);
    if (!append_piece(thread, event, call.time, stack) && thread.lane.start_chunk())
      append_piece(thread, event, call.time, stack);
  });
  return {};
}

}  // namespace cuvet::interposer
