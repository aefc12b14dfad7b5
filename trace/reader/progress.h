// Follows the trace of a running process, to tell whether it is getting anywhere. Each look reads only what is new, and
// does not decode arguments.
#pragma once

#include <set>

#include "trace/reader/process_trace.h"

namespace cuvet::trace {

// Whether a call can block until the device has got further. Submitting work does when a stream's queue is full.
bool may_wait_for_device(const Function& function);

class ProgressReader {
 public:
  struct Look {
    uint64_t steps = 0;  // calls begun and ended, without those that only ask
    // The kernel's ids of the threads that are inside a call that may wait, and of those that have found some work
    // unfinished since the previous look, and done nothing else afterwards.
    std::set<uint64_t> blocked;
    std::set<uint64_t> polling;
    std::map<uint64_t, uint64_t> queries;  // how many each thread has made so far
  };

  // Give it the same process each time, freshly opened. Throws Damage if a chunk cannot be read.
  Look look(const ProcessTrace& trace);

 private:
  struct Position {
    uint32_t chunk = 0;  // its sequence number
    uint64_t steps = 0;
    uint64_t queries = 0;
    uint64_t thread = 0;
    std::vector<uint32_t> open_calls;  // their functions
    bool has_found_unfinished = false;
  };
  struct Lane {
    // A thread that spins rewrites the end of its last chunk, so that chunk is read from its start each time.
    Position at_last_chunk;
    size_t hash_of_last_chunk = 0;
  };

  static void read(Bytes records, const Definitions& definitions, Position& position);

  std::map<uint32_t, Lane> lanes_;
};

}  // namespace cuvet::trace
