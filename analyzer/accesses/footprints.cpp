#include "analyzer/accesses/footprints.h"

#include <algorithm>

#include "analyzer/model/combine.h"

namespace cuvet::accesses {
namespace {

constexpr size_t kMaxFootprints = 1 << 16;
constexpr size_t kMaxTemplates = 1 << 14;
constexpr size_t kMaxTemplatesOfKey = 8;
constexpr size_t kMaxWordSets = 16;  // of one kernel
// Counters are looked for once a kernel has been worked out this often, and until that has failed this often in a row.
constexpr size_t kLaunchesBeforeCounters = 12;
constexpr int kMaxFailuresWithCounters = 2;

// The allowance, in steps of the interpreter, grows with the length of the run and with the size of the program. Each
// kernel also has some steps of its own, which costly ones cannot use up.
constexpr uint64_t kFreeSteps = 40'000'000;
constexpr uint64_t kStepsForEachLaunch = 20;
constexpr uint64_t kStepsForEachKernel = 250'000;
constexpr uint64_t kOwnSteps = 100'000;

uint64_t key_of(const decode::Launch& launch, const std::vector<uint32_t>& words) {
  uint64_t key = model::combine(launch.kernel, launch.arguments.size());
  for (size_t axis = 0; axis < 3; ++axis)
    key = model::combine(key, uint64_t{launch.grid[axis]} << 32 | launch.block[axis]);
  for (const uint32_t word : words) key = model::combine(key + word, trace::read_as<uint64_t>(launch.arguments, word));
  return key;
}

kernels::Launch for_analysis(const decode::Launch& launch) {
  return {std::as_bytes(launch.arguments), launch.grid, launch.block};
}

std::vector<uint32_t> decisive_words_of(const kernels::Footprint& footprint) {
  std::vector<uint32_t> words;
  for (uint32_t word = 0; word < footprint.decisive_words.size(); ++word) {
    if (footprint.decisive_words[word]) words.push_back(word);
  }
  return words;
}

// The offsets of the decisive words that are no addresses, and were different in the earlier arguments.
std::vector<uint32_t> changed_numbers(const kernels::Footprint& footprint, std::span<const uint8_t> earlier,
                                      std::span<const uint8_t> arguments) {
  std::vector<uint32_t> offsets;
  if (earlier.size() != arguments.size()) return offsets;
  for (const uint32_t word : decisive_words_of(footprint)) {
    const auto now = trace::read_as<uint64_t>(arguments, word);
    if (now != trace::read_as<uint64_t>(earlier, word) && !kernels::may_be_address(now))
      offsets.push_back(word * kernels::kWordBytes);
  }
  return offsets;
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
  if (launch.kernel >= decisive_words_.size()) return nullptr;
  for (const Words& words : decisive_words_[launch.kernel]) {
    if (const auto found = footprints_.find(key_of(launch, words)); found != footprints_.end()) return found->second;
  }
  return nullptr;
}

uint64_t Footprints::key_without_addresses(const decode::Launch& launch, const Layout& layout) {
  uint64_t key = key_of(launch, layout.others);
  static_assert(kernels::kKeptAlignment == 1 << 8, "a pointer's first byte is all that must stay the same");
  for (const uint32_t offset : layout.pointers)
    key = model::combine(key + offset, offset < launch.arguments.size() ? launch.arguments[offset] : 0);
  return key;
}

Footprints::Shared Footprints::relocate(const kernels::KernelCode& code, const decode::Launch& launch) {
  for (const Layout& layout : layouts_[launch.kernel]) {
    const auto [first, last] = templates_.equal_range(key_without_addresses(launch, layout));
    for (auto& [key, earlier] : std::ranges::subrange(first, last)) {
      auto moved = earlier.holds != false ? earlier.relocation.moved_to(std::as_bytes(launch.arguments)) : std::nullopt;
      if (moved && !earlier.holds) {
        earlier.holds = earlier.relocation.holds_for(code, for_analysis(launch));
        charge(launch.kernel, earlier.relocation.steps());
      }
      if (moved && earlier.holds == true) return remember(std::move(*moved), launch);
    }
  }
  return nullptr;
}

void Footprints::keep_as_template(const kernels::Footprint& footprint, const decode::Launch& launch) {
  Layout layout{decisive_words_of(footprint), kernels::pointers_in(footprint)};
  if (layout.pointers.empty()) return;
  std::erase_if(layout.others,
                [&](uint32_t word) { return std::ranges::binary_search(layout.pointers, word * kernels::kWordBytes); });
  const uint64_t key = key_without_addresses(launch, layout);
  if (templates_.count(key) == kMaxTemplatesOfKey) return;
  std::vector<Layout>& layouts = layouts_[launch.kernel];
  if (std::ranges::find(layouts, layout) == layouts.end()) {
    if (layouts.size() == kMaxWordSets) layouts.erase(layouts.begin());
    layouts.push_back(std::move(layout));
  }
  if (templates_.size() == kMaxTemplates) templates_.clear();
  templates_.emplace(key, Template{{footprint, std::as_bytes(launch.arguments)}});
}

// The recent launch that differs least most likely has the same sizes.
std::vector<uint32_t> Footprints::Counters::guess(const kernels::Footprint& footprint,
                                                  std::span<const uint8_t> arguments) {
  std::vector<uint32_t> fewest;
  if (recent.size() == kLaunchesBeforeCounters) {
    for (const std::vector<uint8_t>& earlier : recent) {
      std::vector<uint32_t> changed = changed_numbers(footprint, earlier, arguments);
      if (!changed.empty() && (fewest.empty() || changed.size() < fewest.size())) fewest = std::move(changed);
    }
    recent.pop_front();
  }
  recent.emplace_back(arguments.begin(), arguments.end());
  return fewest;
}

// A second run follows the words that seem to be counters. If they reach no branch and no address, its footprint serves
// for any value of them.
void Footprints::ignore_counters(const kernels::KernelCode& code, const decode::Launch& launch,
                                 kernels::Footprint& footprint) {
  Counters& counters = counters_[launch.kernel];
  if (counters.failures == kMaxFailuresWithCounters) return;
  std::vector<uint32_t> offsets;
  std::ranges::set_union(counters.offsets, counters.guess(footprint, launch.arguments), std::back_inserter(offsets));
  if (offsets.empty()) return;
  kernels::Launch followed = for_analysis(launch);
  followed.counters = offsets;
  kernels::Footprint general = code.footprint(followed);
  charge(launch.kernel, general.steps);
  if (general.uses_counters) return void(++counters.failures);
  counters.offsets = offsets;
  counters.failures = 0;
  footprint = std::move(general);
}

Footprints::Shared Footprints::work_out(const kernels::KernelCode& code, const decode::Launch& launch) {
  kernels::Footprint footprint = code.footprint(for_analysis(launch));
  charge(launch.kernel, footprint.steps);
  ignore_counters(code, launch, footprint);
  keep_as_template(footprint, launch);
  return remember(std::move(footprint), launch);
}

Footprints::Shared Footprints::remember(kernels::Footprint found, const decode::Launch& launch) {
  auto footprint = std::make_shared<KnownFootprint>(KnownFootprint{std::move(found)});
  footprint->uses.resize(footprint->decisive_words.size());
  for (const kernels::Reach& reach : footprint->reaches) {
    for (const uint32_t offset : reach.words) {
      KnownFootprint::Use& use = footprint->uses[offset / kernels::kWordBytes];
      use = std::max(use, reach.writes() ? KnownFootprint::Use::kWrites : KnownFootprint::Use::kReads);
    }
  }
  Words words = decisive_words_of(*footprint);
  for (const uint32_t word : words) {
    const auto value = trace::read_as<uint64_t>(launch.arguments, word);
    if (footprint->uses[word] != KnownFootprint::Use::kNone ||
        (value >> trace::kHostRegionBits != 0 && !kernels::may_be_address(value)))
      footprint->possible_addresses.push_back(word * kernels::kWordBytes);
  }
  if (launch.kernel >= decisive_words_.size()) decisive_words_.resize(size_t{launch.kernel} + 1);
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

void Footprints::charge(uint32_t kernel, size_t steps) {
  steps_by_kernel_[kernel] += steps;
  steps_ += steps;
}

Footprints::Shared Footprints::of(const kernels::KernelCode& code, const decode::Launch& launch) {
  if (Shared known = find(launch)) return known;
  if (Shared moved = relocate(code, launch)) return moved;
  return work_out(code, launch);
}

Footprints::Shared Footprints::if_affordable(const kernels::KernelCode& code, const decode::Launch& launch) {
  ++launches_;
  if (Shared known = find(launch)) return known;
  if (Shared moved = relocate(code, launch)) return moved;
  // A kernel stops once it has taken as much as is left, so that a costly one leaves something for the others.
  const uint64_t own = steps_by_kernel_[launch.kernel];
  const uint64_t allowance =
      kFreeSteps + launches_ * kStepsForEachLaunch + steps_by_kernel_.size() * kStepsForEachKernel;
  const bool is_spent = own > kOwnSteps && steps_ + own > allowance;
  return is_spent ? nullptr : work_out(code, launch);
}

}  // namespace cuvet::accesses
