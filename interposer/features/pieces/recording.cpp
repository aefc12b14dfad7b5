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

}  // namespace

bool follows_pieces() { return settings().follows_pieces && settings().trace_directory != nullptr; }

void record_piece(const PieceEvent& event) { cuvet_enter_piece(&event); }

[[gnu::hot]] Outcome cuvet_write_piece(uint32_t, const Frame* frame) {
  const auto& event = *reinterpret_cast<const PieceEvent*>(frame->integers[0]);
  const KeepErrno keep;
  const Unsanitized unsanitized;
  Thread* thread = recording_thread();
  if (thread == nullptr) return {};
  const Busy busy(*thread);
  HookedCall call{kAllocatorHook, kAllocatorFunction, *frame,
                  HostMemory(thread->stack, reinterpret_cast<uintptr_t>(frame)), thread->process().clock.now()};
  const uint32_t stack = stack_of(event, call, *thread);
  // The lane's time is not advanced, since a reader that skips this record must still get the calls' times right.
  const uint64_t since_last_call = call.time - std::min(call.time, thread->last_time);
  const auto step = static_cast<int64_t>(event.address - thread->last_piece);
  thread->last_piece = event.address;
  thread->payload.start().numbers(static_cast<uint64_t>(event.action), static_cast<uint64_t>(event.allocator),
                                  event.pool, since_last_call, stack, zigzag(step), event.size);
  thread->lane.append(trace::RecordKind::kPiece, thread->payload);
  return {};
}

}  // namespace cuvet::interposer
