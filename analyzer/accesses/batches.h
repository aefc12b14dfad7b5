// The copies of one batch run in any order, so they must not depend on each other.
#pragma once

#include "analyzer/accesses/ranges.h"

namespace cuvet::accesses {

// Two copies, by their places in the batch. One writes bytes that the other reads or writes.
struct DependentCopies {
  uint32_t first;
  uint32_t second;
  bool do_both_write;
};

// Finds one such pair, if the transfer is a batch and has any. A copy that is merely listed twice does no harm.
std::optional<DependentCopies> dependent_copies(const decode::Transfer& transfer);

}  // namespace cuvet::accesses
