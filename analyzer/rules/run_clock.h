// Measures how long a process ran, and how much of that was its work.
#pragma once

#include "analyzer/model/step.h"
#include "analyzer/rules/claim.h"

namespace cuvet::rules {

class RunClock {
 public:
  void follow(const model::Step& step) {
    const trace::Call& call = *step.call;
    const uint64_t exit = std::max(call.enter, call.exit);
    extend(whole_, call.enter, exit);
    if (step.node) return;
    if (is_set_up(step)) {
      if (work_) pending_set_up_ += exit - call.enter;
    } else if (is_work(step)) {
      extend(work_, call.enter, exit);
      set_up_ += pending_set_up_;
      pending_set_up_ = 0;
    }
  }

  [[nodiscard]] RunTimes times() const { return {length(whole_), length(work_) - std::min(length(work_), set_up_)}; }

 private:
  // Making or ending a context takes a few tenths of a second, which would hide any waste in a short program.
  static bool is_set_up(const model::Step& step) {
    const auto* create = step.as<decode::Create>();
    const auto* destroy = step.as<decode::Destroy>();
    return step.call->function->call_class == trace::CallClass::kInitialize ||
           step.as<decode::PrimaryContext>() != nullptr ||
           (create != nullptr && create->handle.kind == model::Kind::kContext) ||
           (destroy != nullptr && destroy->handle.kind == model::Kind::kContext);
  }
  static bool is_work(const model::Step& step) {
    return step.queue != nullptr || step.as<decode::Synchronize>() != nullptr ||
           step.as<decode::Allocate>() != nullptr || step.as<decode::Create>() != nullptr ||
           step.call->function->call_class == trace::CallClass::kCompile;
  }

  static void extend(std::optional<Period>& period, uint64_t start, uint64_t end) {
    period = period ? Period{std::min(period->start, start), std::max(period->end, end)} : Period{start, end};
  }
  static uint64_t length(const std::optional<Period>& period) { return period ? period->end - period->start : 0; }

  std::optional<Period> whole_;
  std::optional<Period> work_;  // from the first call that does some to the last
  uint64_t set_up_ = 0;         // within that
  uint64_t pending_set_up_ = 0;
};

}  // namespace cuvet::rules
