#include "analyzer/rules/waste.h"

namespace cuvet::rules {
namespace {

constexpr size_t kMaxPeriods = 4096;
constexpr double kLeastShareSaved = 0.02;
// A program that works for less than this is judged as if it worked this long, since nobody would notice a fix.
constexpr uint64_t kLeastWorkingTime = 50 * kMillisecond;

}  // namespace

void Waste::add(const Site& site, int device, uint64_t calls, uint64_t time, Period period) {
  if (!site_) site_ = site, cost_.device = device;
  if (calls != 0) tally_.add(site.scopes, calls);
  cost_.nanoseconds += time;
  std::vector<Period>& periods = cost_.periods;
  if (!periods.empty() && period.start <= periods.back().end + joined_gap_) {
    periods.back().end = std::max(periods.back().end, period.end);
    return;
  }
  periods.push_back({period.start, std::max(period.start, period.end)});
  if (periods.size() > kMaxPeriods) join_periods();
}

void Waste::join_periods() {
  std::vector<Period>& periods = cost_.periods;
  joined_gap_ *= 2;
  size_t last = 0;
  for (const Period period : periods) {
    if (period.start > periods[last].end + joined_gap_) periods[++last].start = period.start;
    periods[last].end = period.end;
  }
  periods.resize(last + 1);
}

void SlowPatternRule::grade(Observation& observation, Circumstances& circumstances) {
  Cost& cost = observation.claim.cost;
  cost.gpu = circumstances.gpu_use_during(cost);
  if (share(cost.saving, std::max(circumstances.run.working, kLeastWorkingTime)) < kLeastShareSaved)
    observation.at_most(Severity::kNote);
  // The parts of a split GPU take turns, so a wait or a copy takes longer there than it would on separate GPUs.
  if (model.definitions().number_property(trace::kSplitProperty) != 0) observation.at_most(Severity::kNote);
}

Observation SlowPatternRule::wasted(const Waste& waste, Facts facts) const {
  Observation observation = observed(waste.site(), std::move(facts));
  if (waste.count() != 0) observation.tally = waste.tally();
  observation.claim.cost = waste.cost();
  return observation;
}

}  // namespace cuvet::rules
