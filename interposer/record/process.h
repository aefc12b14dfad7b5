// The recorder's state for one process image and for each of its threads. Both start as zero bytes and never end.
#pragma once

#include "interposer/record/clock.h"
#include "interposer/record/definitions.h"
#include "interposer/record/driver_state.h"
#include "interposer/record/fields.h"
#include "interposer/record/kernels.h"
#include "interposer/record/repeats.h"
#include "interposer/record/rounds.h"
#include "interposer/stacks/stacks.h"

namespace cuvet::interposer {

struct Process {
  Clock clock;
  TraceFile file;
  Definitions definitions;
  DriverState driver;
  KernelTable kernels;
  Table<uint32_t, 1 << 16> images;
  SharedStacks stacks;

  bool hashes_buffers;
  bool syncs_launches;
  pid_t pid;
  uint64_t nonce;
  uint32_t thread_count;
  Thread* idle_threads;

  void note_deep_bound(const Lock&);
};

struct Thread {
  Process* process;
  bool busy;             // the recorder is in the middle of something
  uint32_t getter_salt;  // for GetterSlots; here it costs a getter no further cache line
  const Hook* in_call;   // the innermost real call that has not returned
  AddressRange stack;
  Lane lane;
  Vector<char> driver_log;
  uint64_t last_time;
  uint64_t context;
  uint32_t context_epoch;
  Payload payload;
  Poll poll;
  ThreadStacks stacks;
  GetterSlots getters;
  FieldCaches fields;
  KernelCache kernels;
  Rounds rounds;
  Lookahead lookahead;

  uint32_t serial;
  char name[16];
  Thread* understudy;  // records for a signal handler that interrupts the recorder
  Thread* next_idle;

  // False in the child of a fork: the lane is the parent's.
  [[nodiscard]] bool is_of_this_process() const {
    return process == per_process.process.load(std::memory_order_relaxed);
  }

  // Neither busy nor in a call, with one branch.
  [[nodiscard]] bool is_idle() const { return (reinterpret_cast<uintptr_t>(in_call) | uintptr_t{busy}) == 0; }

  // Nanoseconds since the lane's last time.
  uint64_t advance_to(uint64_t time) {
    const uint64_t elapsed = time > last_time ? time - last_time : 0;
    last_time += elapsed;
    return elapsed;
  }

  // The fences keep the recorder's work under the flag that a signal handler looks at.
  void set_busy(bool is_busy) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    busy = is_busy;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  // About the call in progress.
  void remark(trace::RemarkKind kind, uint64_t value) {
    lane.append(trace::RecordKind::kRemark, payload.start().number(static_cast<uint64_t>(kind)).number(value));
  }

  // Writes a new thread record if the thread has been renamed.
  void note_name();
};

extern constinit thread_local Thread* this_thread;
[[gnu::cold]] Thread* attach_thread();

// The state to record the calling thread's next call in; null if it cannot be recorded.
inline Thread* recording_thread() {
  Thread* thread = this_thread;
  const bool ready = thread != nullptr && thread->is_of_this_process();
  if (!ready || thread->busy) [[unlikely]]
    thread = attach_thread();
  return thread != nullptr && thread->process->file.recording() ? thread : nullptr;
}

// For the last moments at which libraries that were opened with RTLD_DEEPBIND can be named in the trace.
void note_deep_bound_before_unloading();

// Tells a forked child's trace that its parent had initialised CUDA, and where.
void note_initialized(const Process& process, uint32_t stack);

// Does nothing in a process that has recorded nothing, or in a vfork child.
void mark_ending(trace::Ending ending);

}  // namespace cuvet::interposer
