// Puts a divergence into words, with its stacks.
#pragma once

#include "analyzer/diff/comparison.h"
#include "analyzer/diff/divergence.h"
#include "analyzer/diff/sequences.h"

namespace cuvet::diff {

struct Side {
  const Run& run;
  symbols::ProgramFiles& files;
};

Difference explain(const Divergence& divergence, const Side& a, const Side& b);
Difference explain(const Parting& parting, const Side& a, const Side& b);

// Describes an output that may differ, although no later result confirmed it.
std::string explain_doubt(const Divergence& divergence, const Side& a);

}  // namespace cuvet::diff
