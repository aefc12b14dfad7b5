#include "analyzer/rules/compiler_runs.h"

#include <algorithm>

#include "analyzer/rules/compilations.h"

namespace cuvet::rules {

CompilerRun compiler_run_of(const trace::Call& call, const trace::Definitions& definitions) {
  return {std::string(definitions.property("host")),
          command_of(call, definitions),
          call.value(call.function->field_named("starter_pid")).number,
          call.enter,
          call.exit,
          call.succeeded()};
}

bool is_made_good(const CompilerRun& failure, std::span<const CompilerRun> runs) {
  return std::ranges::any_of(runs, [&](const CompilerRun& later) {
    return later.succeeded && later.host == failure.host && later.start > failure.end &&
           (!failure.command.is_job() || later.starter_pid != failure.starter_pid ||
            later.command.has_same_sources(failure.command));
  });
}

}  // namespace cuvet::rules
