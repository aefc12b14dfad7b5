// The clock that stamps records. The reader orders the calls of different threads by time, so the threads need not
// share a counter.
#pragma once

#include <algorithm>
#include <atomic>
#include <ctime>

#include "interposer/support/loaded_objects.h"
#include "interposer/support/x86_64.h"

namespace cuvet::interposer {

class Clock {
 public:
  void start() {
    // The kernel's own function is called directly, so that a preloaded library that fakes the time has no effect.
    read_ = reinterpret_cast<decltype(read_)>(first_symbol(kVdsoClockSymbol));
    if (read_ == nullptr) read_ = clock_gettime;
    timespec resolution{};
    coarse_ = clock_getres(CLOCK_MONOTONIC, &resolution) != 0 || resolution.tv_sec != 0 || resolution.tv_nsec > 1;
  }

  // Nanoseconds of CLOCK_MONOTONIC.
  uint64_t now() {
    timespec time{};
    read_(CLOCK_MONOTONIC, &time);
    const auto nanoseconds = static_cast<uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
    if (!coarse_) [[likely]]
      return nanoseconds;
    // A coarse clock would give two calls the same time, and a use could then be replayed before its allocation. So
    // each reading is made later than the one before.
    uint64_t last = last_.load();
    while (!last_.compare_exchange_weak(last, std::max(nanoseconds, last + 1))) {
    }
    return std::max(nanoseconds, last + 1);
  }

 private:
  int (*read_)(clockid_t, timespec*);
  bool coarse_;
  std::atomic<uint64_t> last_;
};

}  // namespace cuvet::interposer
