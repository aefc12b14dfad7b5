// The meaning of PTX opcodes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/kernels/ptx/syntax.h"

namespace cuvet::kernels::ptx {

// What stands between two commas of an instruction.
struct Argument {
  std::vector<Operand> operands;  // several for a vector, for `p|q`, and for an address with coordinates
  bool is_address = false;
  uint64_t offset = 0;
};

// Takes a name without its dot, such as `u32`.
std::optional<Type> type_named(std::string_view name);

// Decodes anything but a call or a branch. Throws Problem.
Instruction decode(std::string_view opcode, const std::vector<Argument>& arguments);

}  // namespace cuvet::kernels::ptx
