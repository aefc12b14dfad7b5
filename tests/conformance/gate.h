// Tells whether a call, or the work of another stream, waits for a busy stream.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "tests/conformance/harness.h"

namespace cuvet::conformance {

// Keeps a stream busy until it is opened, which happens at the latest after the given time.
class Gate {
 public:
  Gate(CUstream stream, int* pinned_flag, std::chrono::milliseconds longest) : flag_(*pinned_flag) {
    flag_ = 0;
    OK(cuStreamWaitValue32(stream, address_of(pinned_flag), 1, CU_STREAM_WAIT_VALUE_GEQ));
    timer_ = std::thread([this, end = std::chrono::steady_clock::now() + longest] {
      while (!is_open() && std::chrono::steady_clock::now() < end)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      flag_ = 1;
    });
  }

  ~Gate() {
    flag_ = 1;
    timer_.join();
    OK(cuCtxSynchronize());
  }

  bool is_open() const { return flag_ != 0; }

 private:
  std::atomic_ref<int> flag_;
  std::thread timer_;
};

// Neither depends on speed: a call that waits cannot return early, and one that does not has a long time to return.
inline constexpr std::chrono::milliseconds kShort{20};
inline constexpr std::chrono::milliseconds kLong{20'000};
#define WAITS(expected, call)                                           \
  {                                                                     \
    const Gate gate(busy, s.pinned + 512, (expected) ? kShort : kLong); \
    IS((call) == CUDA_SUCCESS ? gate.is_open() : -1, expected);         \
  }

}  // namespace cuvet::conformance
