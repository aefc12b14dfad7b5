// How busy a GPU was while a slow pattern went on, from the times that --gpu-timing records.
#pragma once

#include <map>

#include "analyzer/rules/claim.h"
#include "trace/reader/process_trace.h"

namespace cuvet::findings {

class GpuTimes {
 public:
  explicit GpuTimes(trace::ProcessTrace& trace) : trace_(trace) {}

  rules::GpuUse use_during(const rules::Cost& cost);

 private:
  trace::ProcessTrace& trace_;
  std::optional<std::map<int, std::vector<rules::Period>>> busy_;  // by device; read when first needed
};

}  // namespace cuvet::findings
