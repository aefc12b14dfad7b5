// The recorder's whole state for one process image and for each of its threads: the writers, and what the stacks and
// each feature keep. A new feature adds its state here. All of it starts as zero bytes and is never destroyed.
#pragma once

#include "interposer/features/captures.h"
#include "interposer/features/driver_state.h"
#include "interposer/features/fields.h"
#include "interposer/features/host_uses.h"
#include "interposer/features/kernels.h"
#include "interposer/features/library_state.h"
#include "interposer/features/repeats.h"
#include "interposer/stacks/stacks.h"
#include "interposer/writer/writers.h"

namespace cuvet::interposer {

struct Process : ProcessWriter {
  DriverState driver;
  Captures captures;
  HostUses host_uses;
  KernelTable kernels;
  // The ids of images, by the hash of their bytes. Only this ties machine code that is loaded to the PTX it came from.
  Table<uint32_t> images;
  SharedStacks stacks;

  bool hashes_buffers;
  bool syncs_launches;
  bool follows_work;  // some feature needs to see launches and copies, which therefore cannot take the short path
  uint32_t thread_count;
  Thread* idle_threads;  // the states of threads that have ended, kept for new ones
};

struct Thread : ThreadWriter {
  // Every getter uses these two, so they stay side by side in one cache line.
  Vector<char> driver_log;
  uint32_t getter_salt;

  uint32_t context_epoch;
  uint64_t context;  // the one that the lane last named as current
  Poll poll;
  ThreadStacks stacks;
  GetterSlots getters;
  FieldCaches fields;
  KernelCache kernels;
  LibraryState library;
  uint64_t last_piece;  // the address in the lane's latest record of a piece

  Thread* understudy;  // the state for a signal handler that calls CUDA while this one is busy
  Thread* next_idle;

  [[nodiscard]] Process& process() const { return static_cast<Process&>(*owner); }
};

// Null until this process image has something to record.
inline Process* this_process() { return static_cast<Process*>(per_process.process.load(std::memory_order_acquire)); }

extern constinit thread_local Thread* this_thread;
[[gnu::cold]] Thread* attach_thread();

// The state to record the calling thread's next call in; null if it cannot be recorded.
inline Thread* recording_thread() {
  Thread* thread = this_thread;
  const bool ready = thread != nullptr && thread->is_of_this_process();
  if (!ready || thread->busy) [[unlikely]]
    thread = attach_thread();
  return thread != nullptr && thread->process().file.recording() ? thread : nullptr;
}

// For what is recorded outside a hooked call. Gives `record` the calling thread's state, and leaves errno as it was.
template <class Record>
void if_recording(Record record) {
  const KeepErrno keep;
  const Unsanitized unsanitized;
  Thread* thread = recording_thread();
  if (thread == nullptr) return;
  const Busy busy(*thread);
  record(*thread);
}

// For the moments after which a library can no longer be named: before it is unloaded, and at exit. It starts a trace
// if there is none.
void write_blind_spots_now();

}  // namespace cuvet::interposer
