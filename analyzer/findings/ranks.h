// Which ranks of a job a trace holds.
#pragma once

#include "analyzer/findings/report.h"
#include "trace/reader/definitions.h"

namespace cuvet::findings {

// Sets the process's rank and the size of its job. A value that cannot be right gives a remark instead.
void add_rank(const trace::Definitions& definitions, ProcessSummary& process);

// Makes the summary incomplete if a job has ranks that no process stands for.
void note_missing_ranks(Summary& summary);

}  // namespace cuvet::findings
