// Translates a PTX kernel into the small form.
#pragma once

#include <span>
#include <string_view>

#include "analyzer/kernels/kernel_code.h"

namespace cuvet::kernels::ptx {

struct Lowered {
  kernels::Program program;
  uint32_t parameter_bytes;
};

// Throws Problem.
Lowered lower(std::string_view text, std::string_view kernel_name, std::span<const ParameterSlot> driver_layout);

}  // namespace cuvet::kernels::ptx
