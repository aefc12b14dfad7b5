// The one lock of libcuvet_watch.so.
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "interposer/support/loaded_objects.h"
#include "interposer/support/lock.h"

namespace cuvet::interposer {

// Changes the thread's mask of signals without passing through this library's hooks, and returns the old one.
inline uint64_t exchange_signal_mask(uint64_t mask) {
  uint64_t old = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
  return old;
}

// Signal handlers take this lock too, so it spins, and it blocks all signals. Its holder must not touch the program's
// memory.
class Exclusive {
 public:
  Exclusive() : mask_(exchange_signal_mask(~uint64_t{0})) {
    while (is_held_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  ~Exclusive() {
    is_held_.store(false, std::memory_order_release);
    exchange_signal_mask(mask_);
  }
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;

  // The child of a fork does not have the thread that held the lock.
  static void reset() { is_held_ = false; }

 private:
  static inline std::atomic<bool> is_held_;
  KeepErrno keep_;
  uint64_t mask_;
};

}  // namespace cuvet::interposer
