// Finds the words among a kernel's arguments that point into the host's own memory. The analyzer could not tell
// them from device memory whose allocation it did not see.
#pragma once

#include "interposer/support/driver.h"
#include "interposer/support/host_memory.h"
#include "interposer/support/table.h"
#include "interposer/support/x86_64.h"
#include "trace/format.h"

namespace cuvet::interposer {

// Whether the address lies in ordinary memory of the host, resident or not. It never touches the page, since that
// would make it resident, or would move managed memory to the host. `driver` may be null.
[[gnu::cold]] bool is_host_memory(const Driver* driver, uint64_t address);

// Asking that takes system calls, so it is asked once for each region of 2 MiB. This picks the words to ask about.
class HostRegions {
 public:
  // Linux maps nearly everything above kLowestHighMapping. The exception is a program that is not position-independent:
  // it and its heap lie below the address that this returns, which is 0 for any other program.
  static uintptr_t end_of_low_mappings() {
    const uintptr_t end = heap_end();
    return end < kLowestHighMapping ? end : 0;
  }

  // A word that cannot be an address is counted as region 0 instead of being skipped, since the processor would often
  // mispredict that branch.
  [[gnu::always_inline]] void examine(uint64_t word, uintptr_t low_end) {
    const unsigned may_be_mapped =
        unsigned{word - kLowestHighMapping < kUserAddressEnd - kLowestHighMapping} | unsigned{word < low_end};
    const uint32_t region = static_cast<uint32_t>(word >> trace::kHostRegionBits) & -may_be_mapped;
    const Neighbours& seen = recent_[place_of(region)];
    if (seen.number != region / kNeighbours || (seen.bits >> region % kNeighbours & 1) == 0) [[unlikely]]
      look_up(word, region);
  }

  // The first word in each region that had not come up before. They are valid until the next examine().
  std::span<const uint64_t> take_new() {
    const auto found = new_.view();
    new_.clear();
    return found;
  }

 private:
  // The examined regions are kept as bits, 32 neighbours to an entry. A program's memory lies in long runs, so few
  // entries are in use and they stay in the processor's cache.
  static constexpr uint32_t kNeighbours = 32;
  struct Neighbours {
    uint32_t number;
    uint32_t bits;
  };

  static constexpr unsigned kPlaceBits = 10;
  static uint32_t place_of(uint32_t region) { return region / kNeighbours * 0x9e3779b1 >> (32 - kPlaceBits); }

  [[gnu::cold, gnu::noinline]] void look_up(uint64_t word, uint32_t region) {
    const uint32_t number = region / kNeighbours;
    const uint32_t* const known = examined_.find(number + 1);
    const uint32_t bits = known != nullptr ? *known : 0;
    const Neighbours& now = recent_[place_of(region)] = {number, bits | 1U << region % kNeighbours};
    if (now.bits == bits) return;
    examined_.set(number + 1, now.bits);
    if (region != 0) new_.push(word);
  }

  Vector<uint64_t> new_;
  // The `bits` of all Neighbours, by `number` + 1. `recent_` holds copies of those last used.
  Cache<uint32_t, 4096> examined_;
  Neighbours recent_[size_t{1} << kPlaceBits];
};

}  // namespace cuvet::interposer
