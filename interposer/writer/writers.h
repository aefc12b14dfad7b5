// What a process and each of its threads need in order to write records. The layers above add their own state to these
// in features/state.h. All of it starts as zero bytes and is never destroyed.
#pragma once

#include "interposer/support/host_memory.h"
#include "interposer/writer/clock.h"
#include "interposer/writer/definitions.h"

namespace cuvet::interposer {

struct ProcessWriter {
  Clock clock;
  TraceFile file;
  Definitions definitions;
  pid_t pid;
  uint64_t nonce;  // tells this process image from others with the same id

  // Creates the trace file and describes the process in it.
  void start(const Lock&);
  // Says in the trace that the process has exited normally.
  void write_exit(const Lock&, uint8_t status);
};

struct ThreadWriter {
  ProcessWriter* owner;
  bool busy;            // see Busy
  const Hook* in_call;  // the innermost real call that has not returned
  AddressRange stack;
  Lane lane;
  uint64_t last_time;
  Payload payload;
  uint32_t serial;  // the thread's number in the trace
  char name[16];
  Cache<uint32_t, 4096> strings;

  // False in the child of a fork, where the lane still belongs to the parent.
  [[nodiscard]] bool is_of_this_process() const { return owner == per_process.process.load(std::memory_order_relaxed); }

  // Whether the thread is neither busy nor in a call. It is written so as to take one branch.
  [[nodiscard]] bool is_idle() const { return (reinterpret_cast<uintptr_t>(in_call) | uintptr_t{busy}) == 0; }

  // Moves the lane's time forward to `time`, and returns by how many nanoseconds.
  uint64_t advance_to(uint64_t time) {
    const uint64_t elapsed = time > last_time ? time - last_time : 0;
    last_time += elapsed;
    return elapsed;
  }

  // Records a fact about the call in progress.
  void remark(trace::RemarkKind kind, uint64_t value) {
    lane.append(trace::RecordKind::kRemark, payload.start().numbers(kind, value));
  }

  // Writes the string to the trace if it is new.
  uint32_t string_id(std::string_view text);

  // Says in the lane that the records from here on are the calling thread's.
  void introduce();
  // Introduces the thread again if the program has renamed it.
  void note_name();
};

// Sets the thread's `busy` flag to kBusy while it lives. The fences keep the compiler from moving the recorder's work
// out from under the flag.
template <bool kBusy>
class BusyScope {
 public:
  [[gnu::always_inline]] explicit BusyScope(ThreadWriter& thread) : thread_(thread) { set(kBusy); }
  [[gnu::always_inline]] ~BusyScope() { set(!kBusy); }
  BusyScope(const BusyScope&) = delete;
  BusyScope& operator=(const BusyScope&) = delete;

 private:
  [[gnu::always_inline]] void set(bool is_busy) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    thread_.busy = is_busy;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  ThreadWriter& thread_;
};

// Hold one while using a thread's state. A signal handler that calls CUDA meanwhile sees the flag and records into a
// second state, since it would find this one half updated.
using Busy = BusyScope<true>;
// Suspends a Busy around a real call, which may call back into CUDA, or may never return.
using NotBusy = BusyScope<false>;

// Lets the trace of a forked child say that this process had initialised CUDA, and where.
void note_initialized(const ProcessWriter& process, uint32_t stack);

// Says in the trace how the process ends. It does nothing in a process without a trace, or in the child of a vfork.
void mark_ending(trace::Ending ending);

}  // namespace cuvet::interposer
