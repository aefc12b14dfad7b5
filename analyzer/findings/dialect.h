// Works out from a stack which API the user was writing, and which of its operations made the call.
#pragma once

#include "analyzer/findings/place.h"

namespace cuvet::findings {

// The caller's other fields must be known already.
void find_dialect(const Stack& frames, rules::Caller& caller);

}  // namespace cuvet::findings
