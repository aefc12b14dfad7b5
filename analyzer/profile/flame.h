// Merges the stacks that hold memory into a tree, for a flame graph.
#pragma once

#include "analyzer/profile/profile.h"

namespace cuvet::profile {

struct HeldStack {
  const findings::Stack* frames;
  uint64_t bytes;
  uint64_t count;
};

// Each box comes just before those that it called, largest first. Boxes too narrow to see are left out.
std::vector<FlameBox> flame_of(std::span<const HeldStack> stacks);

}  // namespace cuvet::profile
