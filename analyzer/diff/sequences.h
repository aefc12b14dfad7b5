// Compares the order of calls in two runs that have no hashes.
#pragma once

#include "analyzer/diff/run.h"

namespace cuvet::diff {

// The first calls that differ. One is null if its thread has ended or does not exist.
struct Parting {
  const Step* a;
  const Step* b;
};

// Pairs threads by their calls, and returns the first place where a pair differs. Runs that make the same calls, only
// divided differently among several threads, count as equal.
std::optional<Parting> find_parting(const Run& a, const Run& b);

}  // namespace cuvet::diff
