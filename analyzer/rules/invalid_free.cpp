// See docs/rules/invalid-free.md.
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

struct FreedWrongAddress {
  std::string function;
  uint64_t address;
  std::optional<uint64_t> block_start;

  [[nodiscard]] Words words() const {
    return {block_start ? fmt::format("{} is given an address {} into a block, not its start", function,
                                      counted(address - *block_start, "byte"))
                        : fmt::format("{} is given {:#x}, which CUDA did not allocate", function, address),
            "pass the very pointer that the allocation returned"};
  }
};

class InvalidFree : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return {}; }

  void inspect(const Step& step) override {
    const auto* free = step.as<decode::Free>();
    const Object* block = step.target;
    if (free == nullptr || (block != nullptr && block->handle == free->address) || is_explained(step)) return;
    if (!is_rejected(step) || step.failed_with(CUDA_ERROR_INVALID_CONTEXT)) return;
    report(step, 0, [&](Observation& observation) {
      if (block != nullptr) add_history(observation, model, *block);
      return FreedWrongAddress{step.call->function->name, free->address,
                               block != nullptr ? std::optional(block->handle) : std::nullopt};
    });
  }
};

}  // namespace

std::unique_ptr<Rule> make_invalid_free(const Setting& setting) { return make<InvalidFree>(setting); }

}  // namespace cuvet::rules
