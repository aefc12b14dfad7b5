#include "analyzer/findings/process_kernels.h"

#include "analyzer/findings/known.h"
#include "analyzer/kernels/image.h"

namespace cuvet::findings {

std::optional<std::string> ProcessKernels::ptx_of(uint32_t kernel) {
  const trace::Definitions& definitions = trace_.definitions();
  const trace::Image& own = definitions.images[definitions.kernels[kernel].image];
  const trace::Image& image = own.ptx != 0 ? definitions.images[own.ptx] : own;
  const std::string& name = definitions.kernel_name(kernel);
  if (image.place == trace::ImagePlace::kInModule) return files_.ptx(definitions.modules[image.module], image, name);
  const std::vector<uint8_t> bytes = trace_.stored_bytes(image);
  return kernels::find_ptx(std::as_bytes(std::span(bytes)), name);
}

std::string ProcessKernels::stored_image(uint32_t image) {
  const std::vector<uint8_t> bytes = trace_.stored_bytes(trace_.definitions().images[image]);
  return {bytes.begin(), bytes.end()};
}

std::variant<kernels::KernelCode, accesses::Unchecked> ProcessKernels::code(uint32_t kernel) {
  const std::optional<std::string> ptx = ptx_of(kernel);
  if (!ptx) return accesses::Unchecked::kNoCode;
  std::vector<kernels::ParameterSlot> layout;
  for (const auto& [offset, size] : trace_.definitions().kernels[kernel].parameters) layout.push_back({offset, size});
  auto parsed = kernels::KernelCode::parse(*ptx, trace_.definitions().kernel_name(kernel), layout);
  if (!parsed) return accesses::Unchecked::kCodeNotUnderstood;
  return std::move(*parsed);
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
