// See docs/rules/wrong-context.md.
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

struct UsedInWrongContext {
  std::optional<Actor> kernel;  // else it is an event
  model::Name own_context;
  std::optional<Thing> place;  // else it is the default stream
  model::Name place_context;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} of context {} is used with {} of context {}", kernel ? kernel->text() : "an event",
                        short_name(own_context), place ? place->with_article() : "the default stream",
                        short_name(place_context)),
            fmt::format(
                "{} in the context that uses it, or share one context: the primary one, from cuDevicePrimaryCtxRetain",
                kernel ? "load the module" : "create the event")};
  }
};

class WrongContext : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return {}; }

  void inspect(const Step& step) override {
    const auto misplaced = misplaced_object(step);
    if (!misplaced || is_explained(step)) return;
    report(step, 0, [&](Observation& observation) {
      const Object& object = *misplaced->object;
      const Object& place = *misplaced->place;
      add_history(observation, model, object);
      add_history(observation, model, place);
      add_context_setter(observation, model, step);
      return UsedInWrongContext{object.kind() == Kind::kFunction ? std::optional(Actor(model, step)) : std::nullopt,
                                {Kind::kContext, object.context_number},
                                place.is_default_stream ? std::nullopt : std::optional(Thing(place)),
                                {Kind::kContext, place.context_number}};
    });
  }
};

}  // namespace

std::unique_ptr<Rule> make_wrong_context(const Setting& setting) { return make<WrongContext>(setting); }

}  // namespace cuvet::rules
