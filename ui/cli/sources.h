// `cuvet dump --sources`: writes out what a run compiled.
#pragma once

#include "trace/reader/trace.h"

namespace cuvet::cli {

// Makes one folder in `directory` for each compile, and lists them on standard output. cuvet chooses all file names, so
// names from the trace never become paths.
void write_sources(const trace::Trace& trace, const std::string& directory);

}  // namespace cuvet::cli
