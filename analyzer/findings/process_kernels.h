// Finds out about the kernels of one process: from their PTX, their signatures and the built-in data.
#pragma once

#include "analyzer/accesses/kernel_facts.h"
#include "analyzer/symbols/program_files.h"
#include "trace/reader/process_trace.h"

namespace cuvet::findings {

class ProcessKernels : public accesses::KernelFacts {
 public:
  ProcessKernels(const trace::ProcessTrace& trace, symbols::ProgramFiles& files) : trace_(trace), files_(files) {}

  std::variant<kernels::KernelCode, accesses::Unchecked> code(uint32_t kernel) override;
  kernels::ParameterType parameter_type(uint32_t kernel, uint32_t parameter) override;
  std::optional<bool> is_known_to_write(uint32_t kernel, uint32_t offset) override;
  std::string stored_image(uint32_t image) override;

  // Of the whole module that holds the kernel.
  std::optional<std::string> ptx_of(uint32_t kernel);

 private:
  const trace::ProcessTrace& trace_;
  symbols::ProgramFiles& files_;
};

}  // namespace cuvet::findings
