// Writes a block of bytes as its difference from the block that the same slot held before.
#pragma once

#include "interposer/features/host_regions.h"
#include "interposer/features/trial.h"

namespace cuvet::interposer {

struct Thread;

// A block followed by zeros up to a whole number of groups, so that all its groups are compared alike.
class PaddedBytes {
 public:
  static constexpr size_t kGroupSize = 64;  // bytes under one mask

  // Makes it `size` zeros, to be filled in. Returns null, and leaves it empty, if memory has run out.
  uint8_t* start(size_t size) {
    size_ = size;
    uint8_t* const bytes = bytes_.room(groups() * kGroupSize);
    if (bytes == nullptr) [[unlikely]]
      return clear(), nullptr;
    return static_cast<uint8_t*>(std::memset(bytes, 0, groups() * kGroupSize));
  }

  void assign(const void* bytes, size_t size) {
    if (size == 0) return clear();
    if (uint8_t* const place = start(size)) std::memcpy(place, bytes, size);
  }
  void clear() { size_ = 0; }

  [[nodiscard]] size_t groups() const { return (size_ + kGroupSize - 1) / kGroupSize; }
  [[nodiscard]] std::span<const uint8_t> view() const { return {bytes_.begin(), size_}; }

 private:
  Vector<uint8_t> bytes_;
  size_t size_;
};

class BytesSlots {
 public:
  // `site` stands for the kind of block and where the call is made. `regions`, if given, is shown each word that
  // changed.
  void put(Thread& thread, uint64_t site, const PaddedBytes& block, HostRegions* regions);

 private:
  static constexpr size_t kWays = 4;
  struct Slot {
    uint32_t first_word;
    uint32_t capacity;  // in words
    uint32_t size;      // in bytes
  };
  struct alignas(kCacheLineSize) Set {
    uint32_t tags[kWays];  // 0 for a free slot
    Slot slots[kWays];
  };

  // Gives the block a slot that holds zeros. Returns its way, or kWays if memory has run out.
  [[gnu::cold, gnu::noinline]] size_t take_slot(Set& set, uint32_t tag, const PaddedBytes& block);

  Vector<uint64_t> words_;
  uint32_t evictions_;
  // Against one for all visits, which is better if there are too few slots, or if steps differ more than layers.
  Trial slot_per_visit_;
  Set sets_[trace::kBytesSlots / kWays];
};

}  // namespace cuvet::interposer
