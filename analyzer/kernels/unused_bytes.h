// Compilers load a whole vector or word where the source reads only some of its fields. Other work may own the rest, so
// the bytes whose values go nowhere are taken out of each load.
#pragma once

#include "analyzer/kernels/program.h"

namespace cuvet::kernels {

// What the small form leaves out of where loaded values go.
struct ValueNotes {
  // Something that is not followed takes these bits of a register, just before the instruction.
  struct Use {
    uint32_t instruction;
    uint32_t source;
    uint64_t bits;
  };
  // The instruction's result holds these of the bytes that an earlier kTouch reads.
  struct Lane {
    uint32_t instruction;
    uint32_t touch;
    uint32_t offset;
    uint32_t size;
  };

  // Both are in the order of their instructions.
  std::vector<Use> uses;
  std::vector<Lane> lanes;
};

// A load of which nothing is used stays whole, since no compiler leaves one without a reason.
void drop_unused_bytes(Program& program, const ValueNotes& notes);

}  // namespace cuvet::kernels
