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
    const accesses::KnownFootprint* footprint = stage.providers().footprint();
    pageable_.clear();
    const auto note = [&](const std::vector<uint32_t>& offsets) {
      for (const uint32_t offset : offsets) {
        if (model.is_pageable(accesses::word_at(*launch, offset))) pageable_.push_back(offset);
      }
    };
    note(candidates.whole_parameters);
    note(footprint != nullptr ? footprint->possible_addresses : candidates.fields);
    std::ranges::sort(pageable_);
    for (const uint32_t offset : pageable_) {
      if (const auto word = candidates.words.find(offset); word != candidates.words.end())
        inspect_word(step, accesses::word_at(*launch, offset), word->second);
    }
  }

 private:
  // A struct's field counts only if the kernel's code follows it. Frameworks leave host addresses in the unused fields
  // of nearly every launch, so those are passed over here, which is cheaper than dismissing them later.
  struct Candidates {
    size_t argument_bytes = 0;
    std::map<uint32_t, accesses::Argument> words;  // by offset
    std::vector<uint32_t> whole_parameters;
    std::vector<uint32_t> fields;
  };

  const Candidates& candidates_of(const decode::Launch& launch) {
    Candidates& candidates = candidates_[launch.kernel];
    if (candidates.argument_bytes == launch.arguments.size()) return candidates;
    candidates = {launch.arguments.size()};
    const kernels::KernelCode* code = stage.providers().kernels().code_of(launch.kernel);
    const auto add = [&](uint64_t, uint32_t offset, uint32_t parameter, bool is_whole_parameter) {
      const kernels::WordUse word = code != nullptr ? code->use_of(offset) : kernels::WordUse{};
      if (!is_whole_parameter && !word.reads && !word.writes && !word.atomic) return;
      candidates.words[offset] = {offset, parameter, is_whole_parameter};
      (is_whole_parameter ? candidates.whole_parameters : candidates.fields).push_back(offset);
    };
    model::for_each_word(model.definitions().kernels[launch.kernel], launch, add);
    return candidates;
  }

  void inspect_word(const Step& step, uint64_t address, const accesses::Argument& word) {
    if (!reaches_pageable(step.device()) && !borders_on_block(address))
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

  std::unordered_map<uint32_t, Candidates> candidates_;  // by kernel
  std::vector<uint32_t> pageable_;                       // offsets; kept between launches to save allocating it
};

}  // namespace

std::unique_ptr<Rule> make_host_pointer(const Setting& setting) { return make<HostPointer>(setting); }

}  // namespace cuvet::rules
