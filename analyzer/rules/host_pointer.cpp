// See docs/rules/host-pointer.md.
#include <algorithm>

#include "analyzer/rules/arguments.h"

namespace cuvet::rules {
namespace {

// How far before its block a base pointer may lie, as it does for arrays that count from 1.
constexpr uint64_t kLargestLead = 256;

struct GivenPageable {
  Actor kernel;
  int device;

  [[nodiscard]] Words words() const {
    return {
        .message = fmt::format("{} is given pageable host memory, which device {} cannot reach", kernel.text(), device),
        .help = "copy the data to device memory, or allocate it as pinned or managed memory",
        .names_devices = true};
  }
};

class HostPointer : public Rule {
 public:
  using Rule::Rule;

  void inspect(const Step& step) override {
    for (const MemoryUse& use : step.memory) {
      if (use.is_pageable && !is_idle_field(step, use) && !reaches_pageable(step.device()) &&
          !borders_on_block(use.address))
        report_use(step, use);
    }
  }

 private:
  // A struct's field counts only if the kernel's code follows it. Frameworks leave host addresses in the unused fields
  // of nearly every launch, so those are passed over here, which is cheaper than dismissing them later.
  [[nodiscard]] bool is_idle_field(const Step& step, const MemoryUse& use) const {
    if (use.is_whole_parameter) return false;
    const accesses::KnownFootprint* footprint = stage.providers().footprint();
    if (footprint == nullptr) return stage.providers().kernels().code_of(step.as<decode::Launch>()->kernel) == nullptr;
    return kernels::may_be_address(use.address) &&
           footprint->use_of(use.offset) == accesses::KnownFootprint::Use::kNone;
  }

  [[nodiscard]] bool reaches_pageable(int device) const {
    const auto found = model.definitions().devices.find(device);
    return found == model.definitions().devices.end() || found->second.reaches_pageable;
  }

  // The end of a pinned block, or a base just before one, is a pageable address through which the block is reached.
  [[nodiscard]] bool borders_on_block(uint64_t address) const {
    return std::ranges::any_of(model.objects().blocks_in(address - 1, kLargestLead + 2), &Object::is_alive);
  }

  void report_use(const Step& step, const MemoryUse& use) {
    const ObservationId id = report(step, argument_variant(model, stage, step, use), [&](Observation& observation) {
      observation.needs_whole_trace = true;
      add_argument(observation, model, step, use);
      return GivenPageable{Actor(model, step), step.device()};
    });
    note_latest(reporter[id], step);
  }
};

}  // namespace

std::unique_ptr<Rule> make_host_pointer(const Setting& setting) { return make<HostPointer>(setting); }

}  // namespace cuvet::rules
