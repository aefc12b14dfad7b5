// The list of rules, and the replay of a process through them.
#pragma once

#include <functional>

#include "analyzer/model/model.h"
#include "analyzer/rules/kernel_facts.h"
#include "analyzer/rules/reporter.h"
#include "trace/reader/process_trace.h"

namespace cuvet::rules {

struct Setting {
  std::string_view rule;
  const model::Model& model;
  KernelFacts& kernels;
  Reporter& reporter;
};

class Rule : public model::Observer {
 public:
  explicit Rule(const Setting& setting)
      : name(setting.rule), model(setting.model), kernels(setting.kernels), reporter(setting.reporter) {}

  // Once every rule has inspected a call that failed.
  virtual void after_refusal(const model::Step& /*step*/) {}
  // After the last call.
  virtual void finish() {}

 protected:
  // Reports the step's own call.
  template <class Describe>
  ObservationId report(const model::Step& step, uint64_t variant, Describe describe) {
    return reporter.report(name, step.site, variant ^ uint64_t{step.node.stack} << 44, [&](Observation& observation) {
      describe(observation);
      if (step.node) observation.related.push_back({"the graph's node", "recorded", step.node});
    });
  }
  [[nodiscard]] bool is_explained(const model::Step& step) const { return reporter.explanation(step.site).has_value(); }

  std::string_view name;
  const model::Model& model;
  KernelFacts& kernels;
  Reporter& reporter;
};

struct RuleInfo {
  std::string_view name;
  Severity severity;  // the usual one
  std::string_view summary;
  std::unique_ptr<Rule> (*make)(const Setting&);
  bool explains_calls = true;  // other rules rely on it to account for failed calls
};

// In the order in which they see each step: the more specific first.
std::span<const RuleInfo> all_rules();
const RuleInfo* find_rule(std::string_view name);

struct Replayed {
  std::deque<Observation> observations;
  uint64_t calls = 0;
  Period run;                           // from the first call to the last
  std::vector<model::Site> unfinished;  // calls that had not returned when the trace ended
  std::vector<model::Site> polling;     // the queries that the threads of a running process keep making
};

// `skipped` names rules that need not run. `progress` is told now and then how many more bytes have been read.
Replayed replay(trace::ProcessTrace& trace, KernelFacts& kernels, const std::function<bool(std::string_view)>& skipped,
                const std::function<void(uint64_t)>& progress);

}  // namespace cuvet::rules
