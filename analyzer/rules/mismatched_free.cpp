// See docs/rules/mismatched-free.md.
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

struct FreedWithWrongCall {
  std::string function;
  Thing block;
  ReleaseCalls right;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} cannot release {}", function, block.with_article()),
            right.driver.empty()    ? "do not free it: it belongs to its module"
            : right.runtime.empty() ? fmt::format("use {}", right.driver)
                                    : fmt::format("use {} or {}", right.driver, right.runtime)};
  }
};

class MismatchedFree : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return {}; }

  // Which pairings work varies (cuMemFreeAsync takes plain memory, for one), so the driver's answer decides.
  void inspect(const Step& step) override {
    const auto* free = step.as<decode::Free>();
    const Object* block = step.target;
    if (free == nullptr || block == nullptr || !block->is_alive() || block->handle != free->address) return;
    const ReleaseCalls right = release_calls(*block);
    const bool is_refused = is_rejected(step) || step.failed_with(CUDA_ERROR_NOT_SUPPORTED);
    if (!is_refused || right.driver == step.call->function->name || is_explained(step)) return;
    report(step, 0, [&](Observation& observation) {
      add_history(observation, model, *block);
      return FreedWithWrongCall{step.call->function->name, Thing(*block), right};
    });
  }
};

}  // namespace

std::unique_ptr<Rule> make_mismatched_free(const Setting& setting) { return make<MismatchedFree>(setting); }

}  // namespace cuvet::rules
