#include "analyzer/accesses/footprints.h"

#include <algorithm>
#include <cstring>

#include "analyzer/model/combine.h"

namespace cuvet::accesses {
namespace {

constexpr size_t kMaxFootprints = 1 << 16;
constexpr size_t kMaxWordSets = 16;  // of one kernel

// The allowance, in steps of the interpreter. Each kernel has a share of its own, which costly ones cannot use up.
constexpr uint64_t kFreeSteps = 40'000'000;
constexpr uint64_t kStepsForEachLaunch = 20;
constexpr uint64_t kStepsForEachKernel = 100'000;

uint64_t key_of(const decode::Launch& launch, const std::vector<uint32_t>& words) {
  uint64_t key = model::combine(launch.kernel, launch.arguments.size());
  for (size_t axis = 0; axis < 3; ++axis)
    key = model::combine(key, uint64_t{launch.grid[axis]} << 32 | launch.block[axis]);
  for (const uint32_t word : words) {
    const size_t offset = size_t{word} * kernels::kWordBytes;
    uint64_t bits = 0;
    if (offset < launch.arguments.size())
      std::memcpy(&bits, &launch.arguments[offset], std::min(sizeof bits, launch.arguments.size() - offset));
    key = model::combine(key + word, bits);
  }
  return key;
}

}  // namespace

Range range_of(const kernels::Bytes& bytes) {
  return {.address = bytes.address,
          .width = bytes.width,
          .rows = bytes.rows,
          .pitch = bytes.pitch,
          .layers = bytes.layers,
          .layer_pitch = bytes.layer_pitch};
}

Footprints::Shared Footprints::find(const decode::Launch& launch) const {
  const auto sets = decisive_words_.find(launch.kernel);
  if (sets == decisive_words_.end()) return nullptr;
  for (const Words& words : sets->second) {
    if (const auto found = footprints_.find(key_of(launch, words)); found != footprints_.end()) return found->second;
  }
  return nullptr;
}

Footprints::Shared Footprints::of(const kernels::KernelCode& code, const decode::Launch& launch) {
  if (Shared known = find(launch)) return known;
  auto footprint = std::make_shared<KnownFootprint>(
      KnownFootprint{code.footprint({std::as_bytes(launch.arguments), launch.grid, launch.block})});
  footprint->uses.resize(footprint->decisive_words.size());
  for (const kernels::Reach& reach : footprint->reaches) {
    for (const uint32_t offset : reach.words) {
      KnownFootprint::Use& use = footprint->uses[offset / kernels::kWordBytes];
      use = std::max(use, reach.writes() ? KnownFootprint::Use::kWrites : KnownFootprint::Use::kReads);
    }
  }
  Words words;
  for (uint32_t word = 0; word < footprint->decisive_words.size(); ++word) {
    if (footprint->decisive_words[word]) words.push_back(word);
  }
  std::vector<Words>& sets = decisive_words_[launch.kernel];
  if (std::ranges::find(sets, words) == sets.end()) {
    // With too many sets to try, one that holds this launch's words and all the others' takes their place.
    if (sets.size() == kMaxWordSets) {
      for (const Words& other : sets) words.insert(words.end(), other.begin(), other.end());
      std::ranges::sort(words);
      words.erase(std::unique(words.begin(), words.end()), words.end());
      sets.clear();
    }
    const auto holds_them = [&](const Words& other) { return std::ranges::includes(other, words); };
    const auto larger = std::ranges::find_if(sets, holds_them);
    words = larger != sets.end() && sets.size() >= kMaxWordSets / 2 ? *larger : sets.emplace_back(words);
  }
  if (footprints_.size() == kMaxFootprints) footprints_.clear();
  footprint->identity = key_of(launch, words);
  return footprints_[footprint->identity] = footprint;
}

Footprints::Shared Footprints::if_affordable(const kernels::KernelCode& code, const decode::Launch& launch) {
  ++launches_;
  if (Shared known = find(launch)) return known;
  uint64_t& own_steps = steps_by_kernel_[launch.kernel];
  if (own_steps > kStepsForEachKernel && steps_ > kFreeSteps + launches_ * kStepsForEachLaunch) return nullptr;
  Shared footprint = of(code, launch);
  own_steps += footprint->steps;
  steps_ += footprint->steps;
  return footprint;
}

}  // namespace cuvet::accesses
