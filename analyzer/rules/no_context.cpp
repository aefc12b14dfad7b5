// See docs/rules/no-context.md.
#include "analyzer/rules/retries.h"
#include "analyzer/rules/streaks.h"

namespace cuvet::rules {
namespace {

struct CalledWithoutContext {
  Actor actor;
  uint32_t thread;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} needs a current context, and thread T{} has none", actor.text(), thread),
            "each thread has its own current context: call cuCtxSetCurrent on this one first"};
  }
};

class NoContext : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return retries_.interests(); }

  void inspect(const Step& step) override {
    retries_.follow(step);
    if (!step.failed_with(CUDA_ERROR_INVALID_CONTEXT) || step.current != nullptr || is_explained(step)) return;
    const trace::CallClass call_class = step.call->function->call_class;
    const bool is_about_a_context = call_class == trace::CallClass::kSetContext ||
                                    call_class == trace::CallClass::kPrimaryContext ||
                                    call_class == trace::CallClass::kDestroy;
    if (call_class == trace::CallClass::kProbe || is_about_a_context || streaks_.absorb(step)) return;
    const ObservationId id = report(step, 0, [&](Observation& observation) {
      add_context_setter(observation, model, step);
      return CalledWithoutContext{Actor(model, step), step.site.thread};
    });
    retries_.expect(step, id, false);
    streaks_.begin(step, id);
  }

 private:
  Retries retries_{reporter};
  Streaks streaks_{model, reporter};
};

}  // namespace

std::unique_ptr<Rule> make_no_context(const Setting& setting) { return make<NoContext>(setting); }

}  // namespace cuvet::rules
