// See docs/rules/double-free.md.
#include <algorithm>

#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

struct FreedTwice {
  Thing block;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} is freed twice", block.with_article()),
            fmt::format("give {} one owner, and set the pointer to null once it is freed", block.label())};
  }
};

class DoubleFree : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return {}; }

  void inspect(const Step& step) override {
    const auto* free = step.as<decode::Free>();
    const Object* block = step.target;
    if (free == nullptr || block == nullptr || block->is_alive() || block->handle != free->address ||
        is_explained(step))
      return;
    // A range that is unmapped may begin with a hole.
    if (std::ranges::any_of(model.objects().blocks_in(free->address, free->size), &Object::is_alive) &&
        free->call_kind == MemoryKind::kMapping)
      return;
    report(step, 0, [&](Observation& observation) {
      observation.was_accepted = observation.needs_whole_trace = step.call->succeeded();
      add_history(observation, model, *block);
      return FreedTwice{Thing(*block)};
    });
  }
};

}  // namespace

std::unique_ptr<Rule> make_double_free(const Setting& setting) { return make<DoubleFree>(setting); }

}  // namespace cuvet::rules
