// What a rule is. To add one, copy a small neighbour and list it in rules.cpp.
#pragma once

#include <cuda.h>
#include <fmt/core.h>

#include "analyzer/accesses/stage.h"
#include "analyzer/rules/audience.h"
#include "analyzer/rules/circumstances.h"
#include "analyzer/rules/describe.h"
#include "analyzer/rules/reporter.h"
#include "analyzer/rules/rules.h"

namespace cuvet::model {
class Pieces;
}

namespace cuvet::rules {

using model::Death;
using model::Kind;
using model::MemoryKind;
using model::MemoryUse;
using model::Object;
using model::short_name;
using model::Site;
using model::Step;

struct Setting {
  const RuleInfo& rule;
  const Options& options;
  const model::Model& model;
  accesses::KernelFacts& kernels;
  accesses::Stage& stage;
  Reporter& reporter;
  const model::Pieces& pieces;
};

// A rule overrides what it needs of model::Observer, above all `inspect`, and of the functions below.
class Rule : public model::Observer {
 public:
  explicit Rule(const Setting& setting)
      : info(setting.rule), model(setting.model), stage(setting.stage), reporter(setting.reporter) {}

  // The operations that `inspect` must see even in an ordinary step: a call of the driver or a GPU library that
  // succeeds outside any capture, names nothing dead and has no remark. The answer may grow only in other steps.
  [[nodiscard]] virtual Operations interests() const { return kAllOperations; }
  // Once every rule has inspected a call that failed.
  virtual void after_refusal(const Step& /*step*/) {}
  // After the last call.
  virtual void finish() {}
  // After that, for a rule that must know whose lines the calls are before it can report.
  virtual void conclude(Circumstances& /*circumstances*/) {}
  // For each of the rule's observations, once it is known whose code made the calls. It may change or dismiss it.
  virtual void grade(Observation& /*observation*/, Circumstances& /*circumstances*/) {}

  // `make` clears this for a rule that overrides neither `created` nor `ended`.
  bool follows_objects = true;

 protected:
  // Reports the step's own call. `describe` is called only the first time for a stack, a device and a variant. It
  // returns the facts, and may add to the observation.
  // It is marked cold so that the code which runs for every launch stays small enough for the processor's cache.
  template <class Describe>
  [[gnu::cold, gnu::noinline]] ObservationId report(const Step& step, uint64_t variant, Describe describe) {
    const uint64_t node = uint64_t{step.node.stack} * 2 + (step.is_tentative ? 1 : 0);
    const uint64_t key = model::combine(model::combine(0, variant ^ node << 43), step.device());
    return reporter.report(info, step.site, key, [&](Observation& observation) {
      observation.claim.severity = info.severity;
      observation.claim.facts = describe(observation);
      observation.is_tentative = step.is_tentative;
      if (step.node) {
        observation.related.push_back(
            {step.is_tentative ? "the graph's node, which may not run this way" : "the graph's node", "recorded",
             step.node});
      }
    });
  }

  // An observation of an earlier call, for `reporter.add`.
  [[nodiscard]] Observation observed(const Site& site, Facts facts, uint64_t count = 1) const {
    Observation observation{.claim = {info.name, info.severity, {}, std::move(facts)}, .site = site};
    if (count != 0) observation.tally.add(site.scopes, count);
    return observation;
  }

  [[nodiscard]] bool is_explained(const Step& step) const { return reporter.explanation(step.site).has_value(); }

  const RuleInfo& info;
  const model::Model& model;
  accesses::Stage& stage;
  Reporter& reporter;

 private:
  // Rules are not told of this. A site has its scopes.
  void scope_ended(const model::Scope& /*scope*/, uint64_t /*time*/) final {}
};

template <class T>
std::unique_ptr<Rule> make(const Setting& setting) {
  auto rule = std::make_unique<T>(setting);
  rule->follows_objects = !std::is_same_v<decltype(&T::created), decltype(&Rule::created)> ||
                          !std::is_same_v<decltype(&T::ended), decltype(&Rule::ended)>;
  return rule;
}

}  // namespace cuvet::rules
