// Analyzes all the kernels that a process used, each at most once, with many to one run of the disassembler.
#pragma once

#include "analyzer/kernels/kernel_code.h"
#include "analyzer/symbols/program_files.h"
#include "trace/reader/process_trace.h"

namespace cuvet::symbols {

struct KernelCatalog {
  std::vector<kernels::Analysis> analyses;  // by the kernel's id, less one
  std::set<std::string> remarks;            // on what went wrong with the disassembler or the cache
};

// Adds the kernels that the catalog does not have yet.
void analyze_kernels(const trace::ProcessTrace& trace, ProgramFiles& files, KernelCatalog& catalog);

// The PTX of the whole module that holds the kernel, for whichever architecture is the newest.
std::optional<std::string> ptx_of_kernel(const trace::ProcessTrace& trace, ProgramFiles& files, uint32_t kernel);

}  // namespace cuvet::symbols
