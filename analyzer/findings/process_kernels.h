// Finds out about the kernels of one process: from their code, their signatures and the built-in data.
#pragma once

#include "analyzer/accesses/kernel_facts.h"
#include "analyzer/symbols/kernel_catalog.h"

namespace cuvet::findings {

class ProcessKernels : public accesses::KernelFacts {
 public:
  // Analyzes the code of all the kernels. Those that a running process adds are analyzed when one of them is needed.
  ProcessKernels(const trace::ProcessTrace& trace, symbols::ProgramFiles& files);

  kernels::Analysis code(uint32_t kernel) override;
  kernels::ParameterType parameter_type(uint32_t kernel, uint32_t parameter) override;
  std::optional<bool> is_known_to_write(uint32_t kernel, uint32_t offset) override;
  std::string stored_image(uint32_t image) override;

  [[nodiscard]] const std::set<std::string>& remarks() const { return catalog_.remarks; }

 private:
  const trace::ProcessTrace& trace_;
  symbols::ProgramFiles& files_;
  symbols::KernelCatalog catalog_;
};

}  // namespace cuvet::findings
