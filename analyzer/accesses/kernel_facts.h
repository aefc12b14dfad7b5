// What is known of the kernels of one process.
#pragma once

#include <string>

#include "analyzer/kernels/kernel_code.h"
#include "analyzer/kernels/signature.h"

namespace cuvet::accesses {

class KernelFacts {
 public:
  virtual ~KernelFacts() = default;

  // The kernel's analyzed code, or the reason why there is none.
  virtual kernels::Analysis code(uint32_t kernel) = 0;
  // From the signature; kOther if that does not say.
  virtual kernels::ParameterType parameter_type(uint32_t kernel, uint32_t parameter) = 0;
  // From the built-in data: whether the kernel writes, or only reads, the address in the word at `offset`.
  virtual std::optional<bool> is_known_to_write(uint32_t kernel, uint32_t offset) = 0;
  // The bytes of an image that the trace itself holds; empty for any other.
  virtual std::string stored_image(uint32_t image) = 0;
};

}  // namespace cuvet::accesses
