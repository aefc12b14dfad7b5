// The blocks of memory that both the host and the device can reach, by address.
#pragma once

#include <algorithm>

#include "interposer/support/host_memory.h"
#include "interposer/support/pages.h"
#include "trace/api.h"

namespace cuvet::interposer {

struct PinnedBlock {
  AddressRange range;
  trace::Variant kind;  // pinned, registered or managed
  uint64_t context;
};

class PinnedBlocks {
 public:
  void add(const PinnedBlock& block) {
    // What it overlaps must have been released unseen.
    remove(block.range);
    const size_t place = first_ending_after(block.range.begin);
    if (sorted_.room(1) == nullptr) return;
    std::copy_backward(sorted_.begin() + place, sorted_.end(), sorted_.end() + 1);
    sorted_[place] = block;
    sorted_.advance(1);
  }

  // Removes every block that overlaps the range.
  void remove(AddressRange range) {
    PinnedBlock* const first = sorted_.begin() + first_ending_after(range.begin);
    PinnedBlock* last = first;
    while (last != sorted_.end() && last->range.begin < range.end) ++last;
    if (first != last) sorted_.erase(first, last);
  }

  // A context of 0 is one that is not known, and may be any.
  void remove_those_of(uint64_t context) {
    sorted_.erase_if([&](const PinnedBlock& block) { return context == 0 || block.context == context; });
  }

  [[nodiscard]] const PinnedBlock* find(uintptr_t address) const {
    const size_t place = first_ending_after(address);
    return place < sorted_.size() && sorted_[place].range.holds(address) ? &sorted_[place] : nullptr;
  }

 private:
  [[nodiscard]] size_t first_ending_after(uintptr_t address) const {
    const auto ends_before = [&](const PinnedBlock& block) { return block.range.end <= address; };
    return static_cast<size_t>(std::partition_point(sorted_.begin(), sorted_.end(), ends_before) - sorted_.begin());
  }

  Vector<PinnedBlock> sorted_;
};

}  // namespace cuvet::interposer
