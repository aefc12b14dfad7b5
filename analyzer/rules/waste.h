// What the rules about slow patterns share: adding up the calls of one stack and the time that they took.
#pragma once

#include <algorithm>

#include "analyzer/rules/rule.h"

namespace cuvet::rules {

inline constexpr uint64_t kMicrosecond = 1000;
inline constexpr uint64_t kMillisecond = 1000 * kMicrosecond;

inline uint64_t duration_of(const trace::Call& call) { return call.exit - std::min(call.enter, call.exit); }

// Whether the step is a call that went through, and neither part of a graph nor captured into one.
inline bool is_direct(const Step& step) { return !step.node && !step.is_captured && step.call->succeeded(); }

// Whether a copy's range lies in host memory that is not pinned.
inline bool is_pageable(const MemoryUse& use) {
  return !use.range->is_device_side && (use.block == nullptr || !use.block->is_alive());
}

// The state of each thread. Most calls come from the same thread as the one before.
template <class State>
class PerThread {
 public:
  State& operator[](uint32_t thread) {
    if (last_ == nullptr || thread != last_thread_) last_ = &states_[last_thread_ = thread];
    return *last_;
  }
  std::map<uint32_t, State>& all() { return states_; }

 private:
  std::map<uint32_t, State> states_;
  State* last_ = nullptr;
  uint32_t last_thread_ = 0;
};

class Waste {
 public:
  // `calls` more occurrences, which cost `time` within `period`. The first site is the one that is shown.
  void add(const Site& site, int device, uint64_t calls, uint64_t time, Period period);
  // How much of that time a fix would save.
  void add_saving(uint64_t time) { cost_.saving += time; }

  [[nodiscard]] const Site& site() const { return site_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] const Cost& cost() const { return cost_; }
  [[nodiscard]] uint64_t count() const { return tally_.calls(); }

 private:
  void join_periods();

  Site site_;
  Tally tally_;
  Cost cost_;
  uint64_t joined_gap_ = 5 * kMillisecond;
};

class SlowPatternRule : public Rule {
 public:
  using Rule::Rule;

  // Counts decide that a pattern is there. It is only a note if a fix would save little of the working time.
  void grade(Observation& observation, Circumstances& circumstances) override;

 protected:
  [[nodiscard]] Observation wasted(const Waste& waste, Facts facts) const;
};

}  // namespace cuvet::rules
