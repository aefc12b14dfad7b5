// The integer and predicate instructions of sm_75 to sm_121, in both their ordinary and their uniform forms.
#pragma once

#include "analyzer/kernels/machine/registers.h"

namespace cuvet::kernels::machine {

// `opcode` lacks the U of a uniform instruction. Returns false, having done nothing, for a form that it does not know.
bool lift_integer(std::string_view opcode, const Line& line, Registers& registers, Builder& out);

}  // namespace cuvet::kernels::machine
