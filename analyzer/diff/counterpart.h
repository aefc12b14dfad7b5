// Finds which buffer of the second run stands for a buffer of the first. Addresses differ between runs, so this goes by
// the place of the pointer in the call's arguments.
#pragma once

#include "analyzer/diff/divergence.h"

namespace cuvet::diff {

// Returns `size` bytes of the event's arguments, or fewer at their end.
uint64_t word_at(const Event& event, size_t offset, size_t size = 8);

// Counts the pages that can be compared. That excludes a last page which is shorter in one run than in the other.
size_t common_pages(const Buffer& a, const Buffer& b);

// Counts the common pages up to the last that the launch wrote in either run.
size_t output_pages(const Buffer& a, const Buffer& b);

// Whether the launch wrote the page in either run, and left it different.
bool output_differs(const Buffer& a, const Buffer& b, size_t page);

// Returns null if the second run has no buffer that can be compared with this one of the first.
const Buffer* counterpart(const Buffer& buffer, const Pair& pair);

}  // namespace cuvet::diff
