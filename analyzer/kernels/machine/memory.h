// The machine instructions that touch global, constant or private memory.
#pragma once

#include "analyzer/kernels/machine/registers.h"

namespace cuvet::kernels::machine {

// Returns false, having done nothing, for any other instruction.
// `is_combined` says that the line is an atomic update whose guard only decides which threads make it for their warp.
bool lift_memory(const Line& line, Registers& registers, Builder& out, bool is_combined);

// How many bytes a load or a store moves for each thread.
uint32_t access_bytes(const Line& line);

}  // namespace cuvet::kernels::machine
