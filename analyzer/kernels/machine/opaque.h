// The machine instructions whose results are not worked out. All that matters is which registers they overwrite.
#pragma once

#include "analyzer/kernels/machine/registers.h"

namespace cuvet::kernels::machine {

// `opcode` may lack the U of a uniform instruction. Returns false for one that it does not know.
bool lift_opaque(std::string_view opcode, const Line& line, Registers& registers, Builder& out);

// Notes which registers an instruction that has just been lifted takes, where the small form may not show that.
void note_uses(const Line& line, Registers& registers, Builder& out);

}  // namespace cuvet::kernels::machine
