// Checks one process, as far as that can be done without the others.
#pragma once

#include <functional>

#include "analyzer/findings/candidates.h"
#include "analyzer/findings/peers.h"

namespace cuvet::findings {

struct CheckedProcess {
  ProcessSummary summary;
  std::vector<Candidate> candidates;
  accesses::Coverage coverage;
  std::optional<rules::CompilerRun> compiler_run;
  uint64_t nonce = 0;
  uint64_t forked_from = 0;  // the parent's nonce
  uint32_t forked_from_stack = 0;
  PlacedPeer peer;
};

// `progress` is told now and then how many more bytes have been read.
CheckedProcess check_process(const trace::TraceSource& source, size_t index, symbols::ProgramFiles& files,
                             const rules::Options& options, const Libraries& libraries,
                             const std::function<void(uint64_t)>& progress);

}  // namespace cuvet::findings
