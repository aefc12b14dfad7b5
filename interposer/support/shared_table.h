// A hash table that any thread can use without a lock.
#pragma once

#include <atomic>

#include "interposer/support/pages.h"

namespace cuvet::interposer {

// Its users must see to it that no thread adds or erases a key while another uses that key, as a program does for its
// handles. Values never move. Like Table, it starts as zero bytes.
template <class Value, size_t kBlockSize>
class SharedTable {
 public:
  [[nodiscard]] Value* find(uint64_t key) const {
    const Place place = place_of(stored(key));
    return place.block == nullptr ? nullptr : &place.block->values[place.index];
  }

  // A new value is zero. Null if memory has run out.
  Value* find_or_add(uint64_t key) {
    if (Value* known = find(key)) return known;
    Value* value = add(key);
    return value != nullptr ? &(*value = {}) : nullptr;
  }

  // Use this for a new key. The value may be one that was erased. In a table from which nothing is ever erased, the key
  // need not be new, and threads that add it at once get the same value.
  Value* add(uint64_t key) {
    key = stored(key);
    for (Block* block = or_new(first_); block != nullptr; block = or_new(block->next)) {
      for (size_t probe = 0; probe < kProbes; ++probe) {
        const size_t index = (key + probe) % kBlockSize;
        uint64_t found = block->keys[index].load(std::memory_order_relaxed);
        const bool has_taken = found <= kErased && block->keys[index].compare_exchange_strong(found, key);
        if (has_taken || found == key) return &block->values[index];
      }
    }
    return nullptr;
  }

  void erase(uint64_t key) {
    if (const Place place = place_of(stored(key)); place.block != nullptr) place.block->keys[place.index] = kErased;
  }

 private:
  static constexpr uint64_t kNeverUsed = 0;
  static constexpr uint64_t kErased = 1;
  // A key whose few places in one block are all taken goes on to the next block.
  static constexpr size_t kProbes = 16;

  struct Block {
    std::atomic<Block*> next;
    std::atomic<uint64_t> keys[kBlockSize];
    Value values[kBlockSize];
  };
  struct Place {
    Block* block;
    size_t index;
  };

  static uint64_t stored(uint64_t key) { return mix(0, key) | uint64_t{1} << 63; }

  [[nodiscard]] Place place_of(uint64_t key) const {
    for (Block* block = first_.load(); block != nullptr; block = block->next.load()) {
      for (size_t probe = 0; probe < kProbes; ++probe) {
        const size_t index = (key + probe) % kBlockSize;
        const uint64_t found = block->keys[index].load();
        if (found == key) return {block, index};
        if (found == kNeverUsed) return {};
      }
    }
    return {};
  }

  static Block* or_new(std::atomic<Block*>& link) {
    Block* known = link.load();
    if (known != nullptr) return known;
    auto* made = map_zeroed<Block>();
    if (made == nullptr || link.compare_exchange_strong(known, made)) return made;
    munmap(made, sizeof *made);
    return known;
  }

  std::atomic<Block*> first_;
};

}  // namespace cuvet::interposer
