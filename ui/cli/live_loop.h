// The process that checks under --live: it reads, announces new findings, and makes the final report.
#pragma once

#include <sys/types.h>

#include "ui/cli/live_board.h"
#include "ui/cli/trace_directory.h"

namespace cuvet::cli {

struct LiveJob {
  const TraceDirectory& directory;
  const Checking& checking;
  const LiveBoard& board;
  uint64_t kept_bytes;  // see findings::LiveCheck
  int program_runs;     // a pipe whose other end is closed when the program has ended
};

// Returns the process's exit status.
int check_live(const LiveJob& job);

// Like fork(), but the child is killed if this process dies.
pid_t fork_dependant();

}  // namespace cuvet::cli
