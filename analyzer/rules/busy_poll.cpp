// See docs/rules/busy-poll.md.
#include <utility>

#include "analyzer/rules/waste.h"

namespace cuvet::rules {
namespace {

// The shortest sleep takes about twice as long.
constexpr uint64_t kLongestTurn = 25 * kMicrosecond;
constexpr uint64_t kLeastPolls = 2000;

struct Polled {
  bool is_stream;
  uint64_t queries_per_wait;

  [[nodiscard]] Words words() const {
    return {fmt::format("a thread waits for {} by asking again and again, which keeps a core and the driver busy",
                        is_stream ? "a stream" : "an event"),
            fmt::format("wait with {}, and use an event with the blocking-sync flag if the core is needed meanwhile",
                        is_stream ? "cuStreamSynchronize or cudaStreamSynchronize"
                                  : "cuEventSynchronize or cudaEventSynchronize"),
            {fmt::format("about {} queries for each wait", queries_per_wait)}};
  }
};

class BusyPoll : public SlowPatternRule {
 public:
  using SlowPatternRule::SlowPatternRule;

  [[nodiscard]] Operations interests() const override {
    return has_spun_ ? kAllOperations : only<decode::Synchronize>();
  }

  void inspect(const Step& step) override {
    // Bindings may set the context before each query.
    if (step.node || step.as<decode::SetContext>() != nullptr) return;
    const auto* wait = step.as<decode::Synchronize>();
    const bool is_query = wait != nullptr && wait->is_query;
    Spin& spin = spins_[step.site.thread];
    if (spin.site && (!is_query || step.site.stack != spin.site.stack)) end(spin);
    if (!is_query) return;
    if (step.failed_with(CUDA_ERROR_NOT_READY)) {
      has_spun_ = true;
      if (!spin.site) spin = {step.site, step.device(), wait->target};
      extend(spin, *step.call, wait->target);
    } else if (step.call->succeeded()) {
      pollers_[step.site.stack].waits.add(step.site.scopes, step.call->count);
      spin.is_wait = true;
      if (wait->target == spin.first) end(spin);
    }
  }

  void finish() override {
    for (auto& [thread, spin] : spins_.all()) spin.is_wait = true, end(spin);
    for (const auto& [stack, poller] : pollers_) {
      if (poller.waste.count() < kLeastPolls) continue;
      const bool is_stream = poller.waste.site().function->name == "cuStreamQuery";
      const uint64_t waits = std::max<uint64_t>(poller.waits.calls(), 1);
      Observation observation =
          wasted(poller.waste, Polled{is_stream, std::max<uint64_t>(poller.polls / waits, 1) + 1});
      observation.claim.cost.saving = observation.claim.cost.nanoseconds;
      observation.claim.cost.saves_only_processor_time = true;
      // The finding counts waits, not queries.
      observation.tally = poller.waits;
      if (poller.waits.calls() == 0) observation.tally.add(observation.site.scopes);
      reporter.add(std::move(observation));
    }
  }

 private:
  // Queries with no pause between them that found the work unfinished.
  struct Burst {
    Period period;
    uint64_t polls = 0;
    uint64_t turns = 0;  // one pass over many events is no spin
  };

  // Queries in a row from one stack.
  struct Spin {
    Site site;
    int device = model::kNoDevice;
    decode::Handle first;
    Burst burst;
    uint64_t polls = 0;
    uint64_t hot_polls = 0;
    uint64_t hot_time = 0;
    bool is_wait = false;  // the thread did not give up and turn to something else
  };

  struct Poller {
    Waste waste;  // of the bursts
    uint64_t polls = 0;
    Tally waits;
  };

  static void extend(Spin& spin, const trace::Call& call, decode::Handle target) {
    Burst& burst = spin.burst;
    if (call.enter > burst.period.end + kLongestTurn) end_burst(spin);
    if (burst.polls == 0) burst.period.start = call.enter;
    burst.period.end = std::max(burst.period.start, call.exit);
    burst.polls += call.count;
    if (target == spin.first) burst.turns += call.count;
    spin.polls += call.count;
  }

  static void end_burst(Spin& spin) {
    const Burst burst = std::exchange(spin.burst, {});
    const uint64_t time = burst.period.end - burst.period.start;
    // Equal queries share one record, which does not show the pauses between them.
    if (burst.turns < 2 || time / (burst.polls - 1) > kLongestTurn) return;
    spin.hot_polls += burst.polls;
    spin.hot_time += time;
  }

  void end(Spin& spin) {
    const Period period{spin.site.time, spin.burst.period.end};
    end_burst(spin);
    if (spin.site && spin.is_wait) {
      Poller& poller = pollers_[spin.site.stack];
      poller.polls += spin.polls;
      if (spin.hot_polls != 0) poller.waste.add(spin.site, spin.device, spin.hot_polls, spin.hot_time, period);
    }
    spin = {};
  }

  PerThread<Spin> spins_;
  bool has_spun_ = false;
  std::map<uint32_t, Poller> pollers_;
};

}  // namespace

std::unique_ptr<Rule> make_busy_poll(const Setting& setting) { return make<BusyPoll>(setting); }

}  // namespace cuvet::rules
