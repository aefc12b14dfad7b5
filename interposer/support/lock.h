// The one lock of the library. It guards every slow path; no call that has been seen before takes it.
#pragma once

#include <atomic>
#include <cerrno>
#include <csignal>

#include "interposer/support/sanitizers.h"
#include "interposer/support/x86_64.h"

namespace cuvet::interposer {

struct ProcessWriter;

// What a child must not inherit. The kernel zeroes this page in a child, however it was forked.
struct alignas(kPageSize) PerProcess {
  pthread_mutex_t mutex;
  std::atomic<ProcessWriter*> process;
  unsigned forks;        // under way
  bool waits_for_forks;  // false once one of them has taken too long
};
extern PerProcess per_process;

// Every Lock sets this, which tells the recorder that the thread has been through a slow path.
extern constinit thread_local bool has_held_lock;

// Blocks signals and cancellation while it lives, for work that a signal handler must not enter a second time.
class Uninterrupted {
 public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;

 private:
  Unsanitized unsanitized_;
  sigset_t signals_{};
  int cancel_state_ = 0;
  int errno_;
};

// Holds the lock while it lives. Functions on shared state take one as a parameter, so they cannot be called without
// it. It also blocks signals and cancellation, so a handler that calls CUDA or exit() cannot find the lock held. Never
// call the loader or the driver while holding it.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  Uninterrupted uninterrupted_;
};

class KeepErrno {
 public:
  KeepErrno() = default;
  ~KeepErrno() { errno = saved_; }
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;

 private:
  int saved_ = errno;
};

}  // namespace cuvet::interposer
