#include "interposer/support/lock.h"

#include <pthread.h>
#include <sys/mman.h>

#include <ctime>

namespace cuvet::interposer {

constinit PerProcess per_process{};
constinit thread_local bool has_held_lock;

namespace {

// During a fork, other threads wait before they take the lock. Otherwise the child could start with a lock of the
// loader or of libunwind held by a thread that it does not have. The wait has a time limit, and the forking thread does
// not hold the lock itself, because the program's own fork handlers may call CUDA or wait for a thread that does.
constexpr int kMaxForkWaitMilliseconds = 1000;
thread_local bool is_forking;

void before_fork() {
  is_forking = true;
  const Lock lock;
  ++per_process.forks;
  per_process.waits_for_forks = true;
}

void in_parent() {
  const Lock lock;
  if (per_process.forks != 0) --per_process.forks;
  if (per_process.forks == 0) per_process.waits_for_forks = false;
  is_forking = false;
}

void in_child() {
  per_process.mutex = PTHREAD_MUTEX_INITIALIZER;
  per_process.process = nullptr;
  per_process.forks = 0;
  per_process.waits_for_forks = false;
  is_forking = false;
}

void prepare_for_forks() {
  madvise(&per_process, sizeof per_process, MADV_WIPEONFORK);
  pthread_atfork(before_fork, in_parent, in_child);
}

}  // namespace

Uninterrupted::Uninterrupted() : errno_(errno) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &signals_);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
}

Uninterrupted::~Uninterrupted() {
  pthread_setcancelstate(cancel_state_, nullptr);
  pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
  errno = errno_;
}

Lock::Lock() {
  has_held_lock = true;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare_for_forks);
  pthread_mutex_lock(&per_process.mutex);
  for (int waited = 0; per_process.waits_for_forks && !is_forking; ++waited) {
    pthread_mutex_unlock(&per_process.mutex);
    const timespec millisecond{0, 1'000'000};
    nanosleep(&millisecond, nullptr);
    pthread_mutex_lock(&per_process.mutex);
    if (waited == kMaxForkWaitMilliseconds) per_process.waits_for_forks = false;
  }
}

Lock::~Lock() { pthread_mutex_unlock(&per_process.mutex); }

}  // namespace cuvet::interposer
