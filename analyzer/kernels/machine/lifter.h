// Translates a kernel's machine code into the small form. NVIDIA does not document this code, so what each instruction
// means was worked out by comparing compiled kernels with their PTX, and with what they do on a GPU.
#pragma once

#include <string_view>

#include "analyzer/kernels/images/cubin.h"
#include "analyzer/kernels/problem.h"
#include "analyzer/kernels/program.h"

namespace cuvet::kernels::machine {

// Whatever shows without disassembling it that the code cannot be translated.
std::optional<Problem> why_not_liftable(const MachineCode& code);

// Throws Problem if any instruction that can be reached is not understood.
Program lift(const MachineCode& code, std::string_view listing, uint64_t start);

}  // namespace cuvet::kernels::machine
