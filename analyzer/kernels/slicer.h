// Cuts a Program down to the instructions that decide which memory it touches, and puts its loops in order.
#pragma once

#include "analyzer/kernels/program.h"

namespace cuvet::kernels {

// Stored values show which pointers escape. They play no part in where a launch reads and writes.
enum class StoredValues : uint8_t { kKeep, kDrop };

// Throws Problem if the program is too large.
Program slice_program(Program program, StoredValues stored_values);

}  // namespace cuvet::kernels
