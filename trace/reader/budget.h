// A few bytes of a trace can ask for much memory, so all that the reader keeps of one process is counted.
#pragma once

#include "trace/reader/cursor.h"

namespace cuvet::trace {

// Reading stops as it does at damage, but the trace may be intact and merely large.
struct OverBudget : Damage {};

class Budget {
 public:
  static constexpr size_t kBytes = size_t{1} << 30;

  void spend(size_t bytes) {
    if (bytes > left_) throw OverBudget{};
    left_ -= bytes;
  }

  // Pays for a buffer that is reused and never shrinks. `paid` is its largest size so far, and only growth beyond that
  // is spent.
  void spend_up_to(size_t size, size_t& paid) {
    if (size > paid) spend(size - paid), paid = size;
  }

 private:
  size_t left_ = kBytes;
};

}  // namespace cuvet::trace
