// Shares independent pieces of work among the processor's cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace cuvet::symbols {

inline size_t worker_count() { return std::clamp(std::thread::hardware_concurrency(), 1U, 16U); }

// Calls `work` with each index below `count`, and then throws what the first of them threw. No thread outlives it.
template <class Work>
void in_parallel(size_t count, Work work) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto loop = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        failures[index] = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    try {
      while (helpers.size() + 1 < count && helpers.size() + 1 < worker_count()) helpers.emplace_back(loop);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that did start do all the work.
    }
    loop();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace cuvet::symbols
