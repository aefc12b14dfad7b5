// The sentences that close a report in every format. Nothing here is escaped yet.
#pragma once

#include "analyzer/findings/report.h"

namespace cuvet::render {

// "40 launches, 12 not checked"; empty if there was no launch.
std::string coverage_text(const accesses::Coverage& coverage);
// For each reason why launches were not checked: how many, the commonest kernels, and the cure.
std::vector<std::string> coverage_remarks(const accesses::Coverage& coverage);
// What the processes that were killed or crashed still held.
std::vector<std::string> held_remarks(const findings::Summary& summary);

// All of these, and the remarks about the processes and the run.
std::vector<std::string> remarks_of(const findings::Summary& summary);

// How the devices came about, as in " on a GPU split in 2". It is empty for real ones.
std::string devices_text(const findings::ProcessSummary& process);

// The last line of the text form.
std::string summary_line(const findings::Summary& summary);

}  // namespace cuvet::render
