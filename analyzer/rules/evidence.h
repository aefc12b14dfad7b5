// Judgements that several rules share.
#pragma once

#include "analyzer/rules/rule.h"

namespace cuvet::rules {

// Whether a step really uses the dead block that its address lies in. Once freed, the addresses can become
// ordinary host memory, which a copy may use.
bool uses_dead_block(const Step& step, const MemoryUse& use);

// The first of the step's stream and handles that ended for this cause, other than the one that it destroys.
const Object* dead_handle(const Step& step, bool by_teardown);

// An object that the driver refused to combine with the place where the work runs.
struct Misplaced {
  const Object* object;
  const Object* place;  // a stream, a context or another event
};
std::optional<Misplaced> misplaced_object(const Step& step);

// The driver refused the step, or crashed, in a way that a bad argument can explain.
bool is_rejected(const Step& step);

// Whether the CUDA runtime makes or releases such objects for itself.
bool may_be_runtimes_own(const model::Model& model, const Object& object);
bool may_be_housekeeping(const model::Model& model, const Step& step);

bool is_sticky(uint32_t result);

inline bool is_work(const model::Step& step) {
  return step.as<decode::Launch>() != nullptr || step.as<decode::LaunchGraph>() != nullptr ||
         step.as<decode::Transfer>() != nullptr;
}

}  // namespace cuvet::rules
