// Comparisons between ranges of bytes, which may have gaps between their rows.
#pragma once

#include "analyzer/decode/operation.h"

namespace cuvet::accesses {

using decode::Range;

inline uint64_t end_of(const Range& range) { return range.address + range.extent(); }

// Whether the two have a byte in common.
bool overlap(const Range& a, const Range& b);

// Whether `outer` has no gaps and holds every byte of `inner`.
bool covers(const Range& outer, const Range& inner);

}  // namespace cuvet::accesses
