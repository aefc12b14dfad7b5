// The machine instructions that touch global, constant or private memory.
#pragma once

#include "analyzer/kernels/machine/registers.h"

namespace cuvet::kernels::machine {

// Returns false, having done nothing, for any other instruction.
bool lift_memory(const Line& line, Registers& registers, Builder& out);

// How many bytes a load or a store moves for each thread.
uint32_t access_bytes(const Line& line);

}  // namespace cuvet::kernels::machine
