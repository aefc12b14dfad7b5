// Encodes structs, arrays and kernel parameters. A block is written as its difference from an earlier block of the same
// call site, which the writer and the reader both keep in a numbered slot.
#pragma once

#include "interposer/features/host_regions.h"

namespace cuvet::interposer {

struct Thread;

// A block of bytes, padded with zeros to a whole number of groups so that the last group needs no special case.
class PaddedBytes {
 public:
  static constexpr size_t kGroupSize = 64;  // bytes under one mask

  // Resizes the block to `size` zero bytes, for the caller to fill in. If memory has run out, it returns null and the
  // block is empty.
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
  // Appends the block to the thread's payload. `site` is a hash of the call site and the argument, and chooses the
  // slot. If `regions` is given, it examines each word that changed.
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

  // Gives the block a slot of the set, filled with zeros, and evicts another block if it must. Returns the slot's index
  // in the set, or kWays if memory has run out.
  [[gnu::cold, gnu::noinline]] size_t take_slot(Set& set, uint32_t tag, const PaddedBytes& block);

  Vector<uint64_t> words_;
  uint32_t evictions_;
  Set sets_[trace::kBytesSlots / kWays];
};

}  // namespace cuvet::interposer
