// The operands of cuBLASLt's matrix product, which the library's own descriptors lay out.
#pragma once

#include "interposer/features/libraries/call.h"

namespace cuvet::interposer {

struct LaidOutMatrix {
  uint64_t address;
  uint64_t layout;
};

void declare_matmul(LibraryCall& call, uint64_t description, uint64_t alpha, uint64_t beta, LaidOutMatrix a,
                    LaidOutMatrix b, LaidOutMatrix c, LaidOutMatrix d);

}  // namespace cuvet::interposer
