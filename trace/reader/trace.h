// Whatever a user may name as TRACE: a directory, one process's file, or a packed file.
#pragma once

#include <string>
#include <vector>

#include "trace/reader/file.h"

namespace cuvet::trace {

struct Trace {
  std::vector<TraceSource> processes;  // in the order in which they started
  bool is_packed = false;
  bool is_one_rank = false;  // the job's other ranks are checked by themselves, so they are not missing
  std::string resolved;      // of a packed trace: what was looked up in the program's files, in the analyzer's form
};

// Throws Error if `path` is none of these. A directory may hold no process at all.
// With a `run`, only the processes that this run of the launcher recorded.
Trace open_trace(const std::string& path, std::string_view run = {});

// The run that a trace file's name shows, if any.
std::string_view run_of_file(std::string_view name);

}  // namespace cuvet::trace
