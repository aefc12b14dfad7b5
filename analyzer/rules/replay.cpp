#include <cuda.h>

#include "analyzer/rules/rules.h"
#include "trace/reader/call_reader.h"

namespace cuvet::rules {
namespace {

constexpr uint64_t kCallsBetweenProgress = 1 << 14;

class RuleSet : public model::Observer {
 public:
  void add(std::unique_ptr<Rule> rule) { rules_.push_back(std::move(rule)); }

  void inspect(const model::Step& step) override {
    for (const auto& rule : rules_) rule->inspect(step);
    if (step.call->succeeded()) return;
    for (const auto& rule : rules_) rule->after_refusal(step);
  }
  void created(const model::Object& object) override {
    for (const auto& rule : rules_) rule->created(object);
  }
  void ended(const model::Object& object) override {
    for (const auto& rule : rules_) rule->ended(object);
  }
  void finish() {
    for (const auto& rule : rules_) rule->finish();
  }

 private:
  std::vector<std::unique_ptr<Rule>> rules_;
};

// A thread that spins is seldom caught inside a call, but its last one has just found the work unfinished.
class LastPolls {
 public:
  explicit LastPolls(uint64_t now) : now_(now) {}

  void add(const trace::Call& call) {
    constexpr uint64_t kLongestPause = 1'000'000'000;
    if (call.returned && call.result == CUDA_ERROR_NOT_READY && call.exit + kLongestPause > now_) {
      by_thread_.insert_or_assign(call.thread, model::site_of(call));
    } else {
      by_thread_.erase(call.thread);
    }
  }

  [[nodiscard]] std::vector<model::Site> sites() const {
    std::vector<model::Site> sites;
    sites.reserve(by_thread_.size());
    for (const auto& [thread, site] : by_thread_) sites.push_back(site);
    return sites;
  }

 private:
  uint64_t now_;
  std::map<uint32_t, model::Site> by_thread_;
};

}  // namespace

Replayed replay(trace::ProcessTrace& trace, KernelFacts& kernels, const std::function<bool(std::string_view)>& skipped,
                const std::function<void(uint64_t)>& progress) {
  model::Model model(trace.definitions());
  Reporter reporter;
  RuleSet rules;
  for (const RuleInfo& rule : all_rules()) {
    if (!skipped(rule.name)) rules.add(rule.make({rule.name, model, kernels, reporter}));
  }

  Replayed replayed;
  trace::CallReader reader(trace, trace::Getters::kSkip);
  LastPolls polls(trace.running_at().value_or(0));
  uint64_t seen = 0;
  uint64_t reported_bytes = 0;
  while (const trace::Call* call = reader.next()) {
    model.replay(*call, rules);
    replayed.run = {seen == 0 ? call->enter : std::min(replayed.run.start, call->enter),
                    std::max({replayed.run.end, call->enter, call->exit})};
    if (!call->returned) replayed.unfinished.push_back(model::site_of(*call));
    if (trace.running_at()) polls.add(*call);
    if (++seen % kCallsBetweenProgress == 0)
      progress(reader.bytes_read() - std::exchange(reported_bytes, reader.bytes_read()));
  }
  rules.finish();
  replayed.observations = std::move(reporter.observations());
  replayed.polling = polls.sites();
  replayed.calls = reader.calls_read();
  return replayed;
}

}  // namespace cuvet::rules
