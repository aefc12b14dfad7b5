// Fetches into the processor's cache what the recorder will read during the next call.
//
// Between two launches from one call site, a framework runs enough code to evict all that the recorder keeps about that
// site, and looking it up again is a chain of cache misses. But programs loop, so the recorder notes what each call
// read, and prefetches that when the same call is likely to come next. A wrong guess costs only time.
#pragma once

#include <algorithm>
#include <utility>

#include "interposer/support/x86_64.h"

namespace cuvet::interposer {

class Lookahead {
 public:
  // Notes memory that the call in progress reads.
  void note(const void* start, size_t size = 1) {
    const size_t more_lines = std::min((size + kCacheLineSize - 2) / kCacheLineSize, kMaxMoreLines);
    rows_[row_][used_ % kRowSize] = (reinterpret_cast<uintptr_t>(start) & ~(kCacheLineSize - 1)) | more_lines;
    ++used_;
  }

  // Ends the notes of this call. `outlook` is the thread's position in its loop, and chooses the row of notes for the
  // next call.
  void advance(uint64_t outlook) {
    if (used_ < kRowSize) rows_[row_][used_] = 0;
    const auto next = static_cast<uint32_t>(outlook % kRows);
    is_repeating_ = std::exchange(row_, next) == next;
    used_ = 0;
    __builtin_prefetch(&rows_[row_][0]);
    __builtin_prefetch(&rows_[row_][kRowSize - 1]);
  }

  // Prefetches what that row lists. Call it a while after advance(), so that the row itself is in the cache by then.
  void fetch() const {
    if (is_repeating_) return;
    for (const uintptr_t range : rows_[row_]) {
      if (range == 0) break;
      for (size_t line = 0; line <= range % kCacheLineSize; ++line) prefetch(range + line * kCacheLineSize);
    }
  }

 private:
  static constexpr size_t kRows = 512;
  static constexpr size_t kRowSize = 16;
  static constexpr size_t kMaxMoreLines = 15;  // the processor follows a longer run by itself

  uint32_t row_;
  uint32_t used_;
  bool is_repeating_;  // the next call is expected to read what this one did
  // Each is the address of a cache line, plus the number of lines after it.
  alignas(kCacheLineSize) uintptr_t rows_[kRows][kRowSize];
};

}  // namespace cuvet::interposer
