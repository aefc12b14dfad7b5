// See docs/rules/use-after-destroy.md.
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

struct UsedDestroyed {
  Actor actor;
  Thing dead;
  bool is_its_stream;
  std::optional<model::Name> ended_with;

  [[nodiscard]] Words words() const {
    const bool is_launched = dead.name.kind == Kind::kFunction && actor.form == Actor::Form::kKernel;
    return {is_launched ? fmt::format("{} is launched after its module was unloaded", actor.text())
                        : fmt::format("{} {} {} that was destroyed", actor.text(), is_its_stream ? "runs on" : "uses",
                                      dead.with_article()),
            ended_with ? fmt::format("destroy {} only after the last use of {}", short_name(*ended_with), dead.label())
                       : fmt::format("destroy {} only after the last use of it", dead.label())};
  }
};

class UseAfterDestroy : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return {}; }

  void inspect(const Step& step) override {
    const Object* dead = dead_handle(step, false);
    if (dead == nullptr || (!step.node && is_explained(step))) return;
    // A graph keeps the events of its nodes alive.
    if (step.node && dead->kind() == Kind::kEvent) return;
    report(step, 0, [&](Observation& observation) {
      observation.was_accepted = observation.needs_whole_trace = step.call->succeeded();
      add_history(observation, model, *dead);
      return UsedDestroyed{Actor(model, step), Thing(*dead), dead == step.stream,
                           dead->died_of(Death::Cause::kWithParent) ? std::optional(dead->death->with) : std::nullopt};
    });
  }
};

}  // namespace

std::unique_ptr<Rule> make_use_after_destroy(const Setting& setting) { return make<UseAfterDestroy>(setting); }

}  // namespace cuvet::rules
