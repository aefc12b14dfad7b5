// Compares the ways to a finding's line with those that a baseline accepts.
#pragma once

#include "analyzer/findings/callers.h"

namespace cuvet::findings {

// The members that reach the line in a way that `accepted` lacks. Each accepted way stands for one of today's.
Group with_new_callers(const Group& members, std::span<const CallerPath> accepted);

}  // namespace cuvet::findings
