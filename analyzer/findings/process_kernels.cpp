#include "analyzer/findings/process_kernels.h"

#include "analyzer/findings/known.h"

namespace cuvet::findings {

ProcessKernels::ProcessKernels(const trace::ProcessTrace& trace, symbols::ProgramFiles& files)
    : trace_(trace), files_(files) {
  symbols::analyze_kernels(trace, files, catalog_);
}

std::string ProcessKernels::stored_image(uint32_t image) {
  const std::vector<uint8_t> bytes = trace_.stored_bytes(trace_.definitions().images[image]);
  return {bytes.begin(), bytes.end()};
}

kernels::Analysis ProcessKernels::code(uint32_t kernel) {
  if (kernel > catalog_.analyses.size()) symbols::analyze_kernels(trace_, files_, catalog_);
  return catalog_.analyses.at(kernel - 1);
}

kernels::ParameterType ProcessKernels::parameter_type(uint32_t kernel, uint32_t parameter) {
  const auto types = kernels::parameter_types(trace_.definitions().kernel_name(kernel));
  const bool fits =
      types && types->size() == trace_.definitions().kernels[kernel].parameters.size() && parameter < types->size();
  return fits ? (*types)[parameter] : kernels::ParameterType::kOther;
}

std::optional<bool> ProcessKernels::is_known_to_write(uint32_t kernel, uint32_t offset) {
  const auto& parameters = trace_.definitions().kernels[kernel].parameters;
  for (const KnownKernel& entry : known().kernels) {
    if (entry.parameter >= parameters.size() || !matches(entry.name, trace_.definitions().kernel_name(kernel)))
      continue;
    const uint32_t within = offset - parameters[entry.parameter].offset;
    if (within < parameters[entry.parameter].size) return within / sizeof(uint64_t) < entry.outputs;
  }
  return std::nullopt;
}

}  // namespace cuvet::findings
