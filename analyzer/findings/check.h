// The analyzer's front door: from a trace to a report.
#pragma once

#include <functional>

#include "analyzer/findings/baseline.h"
#include "analyzer/findings/suppressions.h"

namespace cuvet::findings {

struct CheckSettings {
  rules::Options rules;
  std::vector<std::string> libraries;
  Suppressions suppressions;
  Baseline baseline;
  std::function<void(double)> progress;  // given the share that is done, from one thread at a time
};

// Processes are analyzed in parallel. Throws trace::Error.
Report check(const trace::Trace& trace, symbols::ProgramFiles& files, const CheckSettings& settings);

struct CheckedProcess;
// The second half of check(), for a caller that has checked each of the trace's processes itself.
Report report_on(std::vector<CheckedProcess> processes, const trace::Trace& trace, symbols::ProgramFiles& files,
                 const CheckSettings& settings, const Libraries& libraries);

}  // namespace cuvet::findings
