// Remembers the footprints of launches. Steady work repeats its launches, so few have to be worked out.
#pragma once

#include <memory>
#include <unordered_map>

#include "analyzer/accesses/ranges.h"
#include "analyzer/kernels/kernel_code.h"

namespace cuvet::accesses {

Range range_of(const kernels::Bytes& bytes);

struct KnownFootprint : kernels::Footprint {
  enum class Use : uint8_t { kNone, kReads, kWrites };

  uint64_t identity = 0;
  std::vector<Use> uses;  // by word of the arguments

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

  Shared find(const decode::Launch& launch) const;

  // For each kernel, the sets of words that its footprints have depended on.
  std::unordered_map<uint32_t, std::vector<Words>> decisive_words_;
  std::unordered_map<uint64_t, Shared> footprints_;
  std::unordered_map<uint32_t, uint64_t> steps_by_kernel_;
  uint64_t steps_ = 0;
  uint64_t launches_ = 0;
};

}  // namespace cuvet::accesses
