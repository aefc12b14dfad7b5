// See docs/rules/sync-in-loop.md.
#include <utility>

#include "analyzer/rules/waste.h"

namespace cuvet::rules {
namespace {

constexpr uint64_t kMostLaunches = 8;
constexpr uint64_t kLargestReadBack = 1024;
constexpr size_t kLeastInARow = 16;
constexpr uint64_t kLongestStarvedWait = 250 * kMicrosecond;
constexpr uint64_t kLeastWaitPercent = 10;
constexpr uint64_t kLeastStarved = 500;
constexpr uint64_t kLeastStarvedPercent = 25;
// How long the device takes to start a kernel and to tell the host that it has ended, and to send a few bytes back.
constexpr uint64_t kWaitLatency = 5 * kMicrosecond;
constexpr uint64_t kReadBackLatency = 5 * kMicrosecond;
constexpr double kLeastIdleShareOfStarvedGpu = 0.2;

// What a thread gives the device, and then its waits for that.
struct Round {
  Period period;
  uint64_t launches = 0;
  uint64_t waited = 0;  // with the calls that ask for results
  Site read_back;
  Site wait;
  int device = model::kNoDevice;
  bool needs_its_wait = false;  // to time the work, or to get output of some size

  uint64_t previous_end = 0;  // of the thread's round before it, if there was one

  // Without the wait, the host would prepare the next round while the device runs this one.
  [[nodiscard]] uint64_t saving() const {
    const uint64_t length = period.end - std::min(previous_end != 0 ? previous_end : period.start, period.end);
    return std::min(waited, length - std::min(length, waited) + kWaitLatency + (read_back ? kReadBackLatency : 0));
  }

  // The device was done almost at once, and the host spent a fair part of the round learning that.
  [[nodiscard]] bool is_starved() const {
    return waited <= kLongestStarvedWait && waited * 100 >= (period.end - period.start) * kLeastWaitPercent;
  }
};

struct WaitedInLoop {
  uint64_t launches_per_wait;
  bool reads_back;

  [[nodiscard]] Words words() const {
    const std::string often = launches_per_wait == 0   ? ""
                              : launches_per_wait == 1 ? " after every launch"
                                                       : fmt::format(" after every {} launches", launches_per_wait);
    if (!reads_back) {
      return {fmt::format("a loop waits for the GPU{}, which leaves it without work", often),
              "wait once after the loop: a stream already runs its work in order"};
    }
    return {fmt::format("a loop reads a few bytes back and waits for them{}, which leaves the GPU without work", often),
            "keep the results on the device and copy them back once after the loop, or read them only every so often"};
  }
};

class SyncInLoop : public SlowPatternRule {
 public:
  using SlowPatternRule::SlowPatternRule;

  [[nodiscard]] Operations interests() const override {
    return only<decode::Launch, decode::LaunchGraph, decode::Transfer, decode::Synchronize>();
  }

  void inspect(const Step& step) override {
    if (step.is_captured) return;
    if (const auto* wait = step.as<decode::Synchronize>()) return inspect_wait(step, *wait);
    if (!step.call->succeeded()) return;
    if (step.as<decode::Launch>() != nullptr) {
      if (++start_work(step).launches <= kMostLaunches) threads_[step.site.thread].launched.push_back(step.epoch);
    } else if (step.as<decode::LaunchGraph>() != nullptr) {
      // A graph is a whole step, and already the cheapest way to launch one.
      start_work(step).launches += kMostLaunches + 1;
    } else if (const auto* transfer = step.as<decode::Transfer>(); transfer != nullptr && !step.node) {
      inspect_transfer(step, *transfer);
    }
  }

  void finish() override {
    for (auto& [serial, thread] : threads_.all()) end_round(thread);
    for (const auto& [stack, loop] : loops_) {
      const uint64_t rounds = loop.waste.count();
      if (loop.starved < kLeastStarved || loop.starved * 100 < rounds * kLeastStarvedPercent) continue;
      reporter.add(describe(loop));
    }
  }

  // From the calls alone the rule can only guess that the GPU is short of work. Its measured times may refute that.
  void grade(Observation& observation, Circumstances& circumstances) override {
    SlowPatternRule::grade(observation, circumstances);
    const GpuUse& gpu = observation.claim.cost.gpu;
    if (gpu.watched != 0 && share(gpu.idle, gpu.watched) < kLeastIdleShareOfStarvedGpu)
      observation.at_most(Severity::kNote);
  }

 private:
  struct Thread {
    Round round;
    std::vector<model::Epoch> launched;  // in that round
    uint64_t spin_start = 0;
    size_t in_a_row = 0;
    model::ScopePath scopes = model::ScopePath::kNone;  // of its latest wait
    std::array<Round, kLeastInARow> held;               // the first rounds of what may turn out to be a loop
  };

  struct Loop {
    Waste waste;
    Round first;
    uint64_t launches = 0;
    uint64_t starved = 0;
  };

  Round& start_work(const Step& step) {
    Thread& thread = threads_[step.site.thread];
    thread.spin_start = 0;
    if (thread.round.wait) end_round(thread);
    return touched(thread.round, step);
  }

  static Round& touched(Round& round, const Step& step) {
    if (round.period.start == 0) round.period.start = step.call->enter, round.device = step.device();
    round.period.end = std::max(round.period.start, step.call->exit);
    return round;
  }

  static void add_wait(Round& round, const Step& step, uint64_t since) {
    touched(round, step).waited += step.call->exit - std::min(since, step.call->exit);
    if (!round.wait) round.wait = step.site;
  }

  void inspect_wait(const Step& step, const decode::Synchronize& wait) {
    Thread& thread = threads_[step.site.thread];
    if (wait.is_query && step.failed_with(CUDA_ERROR_NOT_READY) && thread.spin_start == 0)
      thread.spin_start = step.call->enter;
    if (!step.call->succeeded()) return;
    const uint64_t spin_start = std::exchange(thread.spin_start, 0);
    if (wait.is_query && step.call->function->name == "cuEventElapsedTime") {
      thread.round.needs_its_wait = true;
    } else if (!wait.is_query) {
      add_wait(thread.round, step, step.call->enter);
    } else if (spin_start != 0 || thread.round.read_back) {
      add_wait(thread.round, step, spin_start != 0 ? spin_start : step.call->enter);
    }
  }

  void inspect_transfer(const Step& step, const decode::Transfer& transfer) {
    if (transfer.form == decode::Transfer::Form::kAdvice) return;
    const auto to_host = std::ranges::find_if(step.memory, [](const MemoryUse& use) {
      return use.range->access == decode::Access::kWrite &&
             (is_pageable(use) || (use.block != nullptr && use.block->is_host_memory()));
    });
    if (transfer.form != decode::Transfer::Form::kCopy || to_host == step.memory.end()) return void(start_work(step));
    // A wait and the copy that follows it are one round.
    Thread& thread = threads_[step.site.thread];
    thread.spin_start = 0;
    if (thread.round.wait && thread.round.read_back) end_round(thread);
    Round& round = touched(thread.round, step);
    if (to_host->range->bytes() > kLargestReadBack) round.needs_its_wait = true;
    if (!round.read_back) round.read_back = step.site;
    if (!transfer.is_async || is_pageable(*to_host)) return add_wait(round, step, step.call->enter);
    round.waited += duration_of(*step.call);
  }

  [[nodiscard]] uint32_t test_of(model::ScopePath scopes) const {
    const std::vector<model::Scopes::Label> labels = model.scopes().labels_of(scopes);
    return !labels.empty() && labels.front().kind == trace::ScopeKind::kTest ? labels.front().name : 0;
  }

  void end_round(Thread& thread) {
    const Round round = std::exchange(thread.round, {.previous_end = thread.round.period.end});
    // A pipeline waits for earlier work only, so the device still has the latest to do.
    const bool is_drained =
        std::ranges::all_of(thread.launched, [&](model::Epoch work) { return model.ordering().is_complete(work); });
    thread.launched.clear();
    if (!round.wait || (round.launches == 0 && !round.read_back)) return;
    if (round.launches > kMostLaunches || round.needs_its_wait || !is_drained) return void(thread.in_a_row = 0);
    // Many short tests that each wait for their result are no loop.
    const model::ScopePath before = std::exchange(thread.scopes, round.wait.scopes);
    if (before != thread.scopes && test_of(before) != test_of(thread.scopes)) thread.in_a_row = 0;
    if (thread.in_a_row == kLeastInARow) return count(round);
    thread.held[thread.in_a_row++] = round;
    if (thread.in_a_row < kLeastInARow) return;
    for (const Round& earlier : thread.held) count(earlier);
  }

  void count(const Round& round) {
    const Site& site = round.read_back ? round.read_back : round.wait;
    Loop& loop = loops_[site.stack];
    if (!loop.first.wait) loop.first = round;
    loop.waste.add(site, round.device, 1, round.waited, round.period);
    loop.waste.add_saving(round.saving());
    loop.launches += round.launches;
    loop.starved += round.is_starved() ? 1 : 0;
  }

  [[nodiscard]] Observation describe(const Loop& loop) const {
    const uint64_t launches = (loop.launches + loop.waste.count() / 2) / loop.waste.count();
    Observation observation = wasted(loop.waste, WaitedInLoop{launches, static_cast<bool>(loop.first.read_back)});
    if (loop.first.read_back && loop.first.wait.index != loop.first.read_back.index)
      observation.related.push_back({"the result", "awaited", loop.first.wait});
    return observation;
  }

  PerThread<Thread> threads_;
  std::map<uint32_t, Loop> loops_;
};

}  // namespace

std::unique_ptr<Rule> make_sync_in_loop(const Setting& setting) { return make<SyncInLoop>(setting); }

}  // namespace cuvet::rules
