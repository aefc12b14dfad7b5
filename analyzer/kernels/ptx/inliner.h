// Builds a kernel's Program from its module. Each call gets its own copy of the callee, with its own registers and
// stack frame, so that two uses of one helper do not mix their pointers.
#pragma once

#include <string_view>

#include "analyzer/kernels/ptx/syntax.h"

namespace cuvet::kernels::ptx {

// In declarations, instructions and operands. Past these limits a call is not followed.
inline constexpr size_t kMaxProgramCost = 1'000'000;
inline constexpr size_t kMaxCallDepth = 64;

// Throws Problem.
Program build_program(std::string_view ptx, std::string_view kernel_name);

}  // namespace cuvet::kernels::ptx
