#pragma once

#include <string>

#include "analyzer/findings/place.h"

namespace cuvet::findings {

// The frame's function, without what depends on inlining, on the lambdas above it, or on which instance of a template
// ran first. Template arguments become `<*>`, and a function that other files cannot name keeps only its last part.
std::string stable_name(const Frame& frame);

}  // namespace cuvet::findings
