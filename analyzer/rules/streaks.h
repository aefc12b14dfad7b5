// A thread without a usable context fails in every call. The first is the finding, and the others hang under it.
#pragma once

#include "analyzer/rules/rule.h"

namespace cuvet::rules {

class Streaks {
 public:
  Streaks(const model::Model& model, Reporter& reporter) : model_(model), reporter_(reporter) {}

  void begin(const Step& step, ObservationId id) { leaders_.try_emplace(key_of(step), id); }

  // Whether the step is now accounted for. A repeat of the first call is not: it raises that finding's count.
  bool absorb(const Step& step) {
    const auto leader = leaders_.find(key_of(step));
    if (leader == leaders_.end()) return false;
    Observation& first = reporter_[leader->second];
    if (first.tally.calls() == 0 || first.site.stack == step.site.stack) return false;
    reporter_.explain(step.site, leader->second);
    ++first.claim.later_failures;
    return true;
  }

 private:
  // A streak ends when the thread sets its context.
  using Key = std::pair<uint32_t, uint64_t>;
  [[nodiscard]] Key key_of(const Step& step) const {
    return {step.site.thread, model_.context_set_by(step.site.thread).index};
  }

  const model::Model& model_;
  Reporter& reporter_;
  std::map<Key, ObservationId> leaders_;
};

}  // namespace cuvet::rules
