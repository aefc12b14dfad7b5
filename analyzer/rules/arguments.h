// Bad addresses among a kernel's arguments. Correct programs pass dead pointers too, so each is graded by the table in
// docs/kernels.md.
#pragma once

#include "analyzer/rules/rule.h"

namespace cuvet::rules {

// Identifies one bad word of one kernel among the observations of a stack.
uint64_t argument_variant(const model::Model& model, accesses::Stage& stage, const Step& step, const MemoryUse& use);
// Adds what is needed to grade a bad word later, and which parameter it is. Does nothing for a copy's range.
void add_argument(Observation& observation, const model::Model& model, const Step& step, const MemoryUse& use);
// To be called on every repeat, so that a later fault can be tied to it.
void note_latest(Observation& observation, const Step& step);

// Sets the observation's severity, or dismisses it if the address is harmless.
void grade_argument(Observation& observation, accesses::Providers& providers, Circumstances& circumstances);

std::string position_text(const ArgumentFacts& argument);
std::string_view proof_text(ArgumentFacts::Proof proof);

}  // namespace cuvet::rules
