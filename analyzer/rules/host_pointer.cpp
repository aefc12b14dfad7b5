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

  [[nodiscard]] Operations interests() const override { return only<decode::Launch>(); }

  void inspect(const Step& step) override {
    const auto* launch = step.as<decode::Launch>();
    if (launch == nullptr || (step.is_captured && !step.is_refused())) return;
    const Candidates& candidates = candidates_of(*launch);
    for (const accesses::Argument& word : candidates.whole_parameters) inspect_word(step, *launch, word);
    const accesses::KnownFootprint* footprint = stage.providers().footprint();
    if (footprint == nullptr) {
      for (const auto& [offset, word] : candidates.fields) inspect_word(step, *launch, word);
      return;
    }
    for (const uint32_t offset : footprint->possible_addresses) {
      if (!model.is_pageable(accesses::word_at(*launch, offset))) continue;
      if (const auto field = candidates.fields.find(offset); field != candidates.fields.end())
        inspect_word(step, *launch, field->second);
    }
  }

 private:
  // A struct's field counts only if the kernel's code follows it. Frameworks leave host addresses in the unused fields
  // of nearly every launch, so those are passed over here, which is cheaper than dismissing them later.
  struct Candidates {
    std::vector<accesses::Argument> whole_parameters;
    std::map<uint32_t, accesses::Argument> fields;  // by offset
  };

  const Candidates& candidates_of(const decode::Launch& launch) {
    const auto [entry, is_new] = candidates_.try_emplace(uint64_t{launch.kernel} << 32 | launch.arguments.size());
    Candidates& candidates = entry->second;
    if (!is_new) return candidates;
    const kernels::KernelCode* code = stage.providers().kernels().code_of(launch.kernel);
    const auto add = [&](uint64_t, uint32_t offset, uint32_t parameter, bool is_whole_parameter) {
      if (is_whole_parameter) return candidates.whole_parameters.push_back({offset, parameter, true});
      const kernels::WordUse word = code != nullptr ? code->use_of(offset) : kernels::WordUse{};
      if (word.reads || word.writes || word.atomic) candidates.fields[offset] = {offset, parameter};
    };
    model::for_each_word(model.definitions().kernels[launch.kernel], launch, add);
    return candidates;
  }

  void inspect_word(const Step& step, const decode::Launch& launch, const accesses::Argument& word) {
    const uint64_t address = accesses::word_at(launch, word.offset);
    if (model.is_pageable(address) && !reaches_pageable(step.device()) && !borders_on_block(address))
      report_use(step, {address, nullptr, nullptr, word.offset, word.parameter, word.is_whole_parameter});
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

  std::unordered_map<uint64_t, Candidates> candidates_;  // by kernel and size of its arguments
};

}  // namespace

std::unique_ptr<Rule> make_host_pointer(const Setting& setting) { return make<HostPointer>(setting); }

}  // namespace cuvet::rules
