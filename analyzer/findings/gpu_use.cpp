#include "analyzer/findings/gpu_use.h"

#include <algorithm>

#include "trace/reader/activity.h"

namespace cuvet::findings {
namespace {

using rules::GpuUse;
using rules::Period;

// When each device was busy, in order and without overlaps.
std::map<int, std::vector<Period>> busy_periods(trace::ProcessTrace& trace) {
  std::map<int, std::vector<Period>> devices;
  for_each_gpu_span(trace, [&](const trace::GpuSpan& span) { devices[span.device].push_back({span.start, span.end}); });
  for (auto& [device, periods] : devices) {
    std::ranges::sort(periods, {}, &Period::start);
    size_t last = 0;
    for (const Period period : periods) {
      if (period.start > periods[last].end) periods[++last] = period;
      periods[last].end = std::max(periods[last].end, period.end);
    }
    periods.resize(last + 1);
  }
  return devices;
}

// Nothing is known about the time after the last span: its records may never have been delivered.
GpuUse use_within(const std::vector<Period>& periods, const std::vector<Period>& busy) {
  GpuUse use;
  for (Period period : periods) {
    period.end = std::min(period.end, busy.back().end);
    if (period.end <= period.start) continue;
    use.watched += period.end - period.start;
    use.idle += period.end - period.start;
    auto each = std::ranges::upper_bound(busy, period.start, {}, &Period::end);
    for (; each != busy.end() && each->start < period.end; ++each)
      use.idle -= std::min(each->end, period.end) - std::max(each->start, period.start);
  }
  return use;
}

}  // namespace

GpuUse GpuTimes::use_during(const rules::Cost& cost) {
  if (!busy_) busy_ = busy_periods(trace_);
  // A compile has no device of its own.
  const bool takes_only_one = cost.device == model::kNoDevice && busy_->size() == 1;
  const auto busy = takes_only_one ? busy_->begin() : busy_->find(cost.device);
  return busy != busy_->end() ? use_within(cost.periods, busy->second) : GpuUse{};
}

}  // namespace cuvet::findings
