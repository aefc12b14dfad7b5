// The last step of a check: turns candidates into findings with their sentences.
#pragma once

#include "analyzer/findings/folding.h"

namespace cuvet::findings {

// Adds the findings to a report whose summary already lists the processes.
void add_findings(std::span<Candidate> candidates, std::span<const Standing> standings, Report& report);

}  // namespace cuvet::findings
