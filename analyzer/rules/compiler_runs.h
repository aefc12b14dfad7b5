// The compiler subprocesses of a run. Each has a trace of its own that holds one call.
#pragma once

#include <span>

#include "analyzer/toolchain/compile_command.h"
#include "trace/reader/call.h"

namespace cuvet::rules {

struct CompilerRun {
  std::string host;
  toolchain::CompileCommand command;
  uint64_t starter_pid = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  bool succeeded = false;
};

CompilerRun compiler_run_of(const trace::Call& call, const trace::Definitions& definitions);

// Whether the program went on after this failure, and a later compile succeeded.
bool is_made_good(const CompilerRun& failure, std::span<const CompilerRun> runs);

}  // namespace cuvet::rules
