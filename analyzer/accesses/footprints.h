// Remembers the footprints of launches. Steady work repeats its launches, if perhaps with other pointers, so few have
// to be worked out.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "analyzer/accesses/ranges.h"
#include "analyzer/kernels/relocation.h"

namespace cuvet::accesses {

Range range_of(const kernels::Bytes& bytes);

struct KnownFootprint : kernels::Footprint {
  enum class Use : uint8_t { kNone, kReads, kWrites };

  uint64_t identity = 0;
  std::vector<Use> uses;  // by word of the arguments
  // The offsets of the words that it uses as addresses, and of those that it reads and that are too small to look like
  // addresses, but may lie in the host's heap.
  std::vector<uint32_t> possible_addresses;

  [[nodiscard]] Use use_of(uint32_t offset) const {
    return offset / kernels::kWordBytes < uses.size() ? uses[offset / kernels::kWordBytes] : Use::kNone;
  }
};

class Footprints {
 public:
  using Shared = std::shared_ptr<const KnownFootprint>;

  Shared of(const kernels::KernelCode& code, const decode::Launch& launch);
  // Call this once for each launch. It gives nothing for a new footprint when too much time has gone into others,
  // which keeps the time of a check in proportion to the length of the run.
  Shared if_affordable(const kernels::KernelCode& code, const decode::Launch& launch);

 private:
  using Words = std::vector<uint32_t>;

  // The words that a footprint depended on, with its pointers set apart.
  struct Layout {
    Words others;
    std::vector<uint32_t> pointers;  // as offsets
    bool operator==(const Layout&) const = default;
  };
  // A footprint that may serve for other pointers. It is put to the test when a launch first wants it.
  struct Template {
    kernels::Relocation relocation;
    std::optional<bool> holds;
  };

  // Some arguments change at every launch and decide nothing, like the offset into a stream of random numbers.
  struct Counters {
    std::deque<std::vector<uint8_t>> recent;  // the arguments of the last launches that were worked out
    std::vector<uint32_t> offsets;            // of the words that have proved to be such
    int failures = 0;

    std::vector<uint32_t> guess(const kernels::Footprint& footprint, std::span<const uint8_t> arguments);
  };

  static uint64_t key_without_addresses(const decode::Launch& launch, const Layout& layout);
  Shared find(const decode::Launch& launch) const;
  Shared relocate(const kernels::KernelCode& code, const decode::Launch& launch);
  Shared work_out(const kernels::KernelCode& code, const decode::Launch& launch);
  void ignore_counters(const kernels::KernelCode& code, const decode::Launch& launch, kernels::Footprint& footprint);
  void keep_as_template(const kernels::Footprint& footprint, const decode::Launch& launch);
  Shared remember(kernels::Footprint found, const decode::Launch& launch);
  void charge(uint32_t kernel, size_t steps);

  // For each kernel, the sets of words that its footprints have depended on.
  std::vector<std::vector<Words>> decisive_words_;
  std::unordered_map<uint64_t, Shared> footprints_;
  std::unordered_map<uint32_t, std::vector<Layout>> layouts_;  // by kernel
  std::unordered_multimap<uint64_t, Template> templates_;
  std::unordered_map<uint32_t, Counters> counters_;  // by kernel
  std::unordered_map<uint32_t, uint64_t> steps_by_kernel_;
  uint64_t steps_ = 0;
  uint64_t launches_ = 0;
};

}  // namespace cuvet::accesses
