// Knows whether any stream is being captured into a graph. Meanwhile the recorder must not wait for a stream, which
// could break the capture, nor put its own function into a host node, which could run any number of times.
#pragma once

#include "interposer/features/call.h"
#include "interposer/support/lock.h"
#include "interposer/support/pages.h"

namespace cuvet::interposer {

// A capture counts from just before it begins until just after it has ended, so no other thread's wait falls inside it.
// It ends with cuStreamEndCapture, with its stream or that stream's context, or with the thread whose default stream it
// is.
class Captures {
 public:
  [[nodiscard]] bool any() const { return any_.load(); }

  void before(Call& call);
  void after(Call& call, int result);
  // `context` may also be a green context.
  void context_ended(uint64_t context);
  void thread_ended(const Lock&, uint32_t thread);

 private:
  struct Capture {
    uint64_t stream;  // the one that it began on
    uint64_t context;
    uint64_t green_context;
    uint32_t thread;  // the one that began it
  };

  static bool is_on(const Capture& capture, uint64_t stream, const Thread& thread);
  void remove_one(uint64_t stream, const Thread& thread, bool newest);
  template <class Matches>
  void remove_if(const Lock&, Matches matches);

  Vector<Capture> open_;  // oldest first; guarded by the lock
  std::atomic<bool> any_;
};

}  // namespace cuvet::interposer
