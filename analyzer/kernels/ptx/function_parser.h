// Parses one PTX function.
#pragma once

#include <string_view>
#include <vector>

#include "analyzer/kernels/ptx/syntax.h"

namespace cuvet::kernels::ptx {

inline constexpr size_t kMaxScopeDepth = 32;
inline constexpr size_t kMaxOperands = 1024;  // of one instruction
inline constexpr uint32_t kMaxObjectBytes = 1U << 20;

// Registers, objects and labels are numbered within the function.
struct Function {
  std::vector<Operand> parameters;
  std::vector<Operand> results;
  std::vector<Instruction> instructions;
  std::vector<Object> objects;
  std::vector<std::string_view> callees;  // empty for an indirect call
  uint32_t register_count = 0;
  size_t cost = 0;  // its declarations, instructions and operands
};

// The text starts at `.entry` or `.func`. Throws Problem, also when the cost would pass `max_cost`.
Function parse_function(std::string_view text, size_t max_cost);

}  // namespace cuvet::kernels::ptx
