// Recognises a native stack without unwinding it.
//
// Unwinding is a function of the stack pointer and of the words that the unwinder reads. If each of those words still
// holds its value, unwinding again would give the same frames. They are read only if that part of the stack is
// readable, which takes a system call on a coroutine's stack and none on the thread's own.
#pragma once

#include <algorithm>

#include "interposer/stacks/unwinder.h"

namespace cuvet::interposer {

class RememberedStacks {
 public:
  // Memory for remembered stacks comes in shares. Each thread has one, and a thread with many stacks takes more from a
  // pool that all have in common.
  static constexpr size_t kShareBytes = 256 << 10;
  static constexpr uint32_t kMaxSharesOfThread = 32;
  static constexpr uint32_t kSharesInPool = 80;

  // Returns the `identity` that these frames were added with, or 0 if they are not remembered. `hint` shortens the
  // search, and can be anything that tends to differ between call paths.
  uint64_t find(const Frame& frame, HostMemory& memory, uint64_t hint) {
    if (const uint32_t now = unload_count.load(std::memory_order_relaxed); now != unload_count_) [[unlikely]] {
      clear();
      unload_count_ = now;
    }
    const uint64_t key = key_of(frame, hint);
    uint32_t& first = buckets_[key % kBuckets];
    uint32_t* link = &first;
    for (size_t tried = 0; *link != 0 && tried < kMaxCandidates; ++tried) {
      const uint32_t place = *link;
      Entry& entry = entry_at(place);
      if (entry.key == key && memory.readable(reinterpret_cast<uintptr_t>(&frame), entry.extent) &&
          matches(entry, frame)) {
        if (link != &first) *link = entry.next, entry.next = first, first = place;
        return entry.identity;
      }
      link = &entry.next;
    }
    return 0;
  }

  // Remembers the words that unwinding read, unless the stack is deeper than 512 KiB. `shares_taken` counts the shares
  // that all threads have taken from the pool.
  void add(const Frame& frame, uint64_t hint, std::span<const StackWord> words, uint64_t identity,
           uint32_t& shares_taken) {
    if (words.empty() || !std::ranges::all_of(words, fits)) return;
    const size_t group_count = (words.size() + kGroupSize - 1) / kGroupSize;
    const size_t size = kHeaderSlots + group_count * sizeof(Group) / sizeof(uint64_t);
    if ((slots_.size() + size) * sizeof(uint64_t) > (1 + own_shares_taken_) * kShareBytes) {
      if (shares_taken < kSharesInPool && 1 + own_shares_taken_ < kMaxSharesOfThread) {
        ++shares_taken, ++own_shares_taken_;
      } else {
        clear();
      }
    }
    if (slots_.room(size) == nullptr) return;
    const uint64_t key = key_of(frame, hint);
    const auto place = static_cast<uint32_t>(slots_.size() + 1);
    slots_.advance(size);
    const uint64_t extent = std::ranges::max(words, {}, &StackWord::offset).offset + sizeof(uint64_t);
    Entry& entry =
        entry_at(place) = {key, identity, buckets_[key % kBuckets], static_cast<uint32_t>(group_count), extent};
    buckets_[key % kBuckets] = place;
    auto* groups = reinterpret_cast<Group*>(&entry + 1);
    for (size_t i = 0; i < group_count * kGroupSize; ++i) {
      const StackWord& word = words[std::min(i, words.size() - 1)];
      groups[i / kGroupSize].places[i % kGroupSize] = static_cast<uint16_t>(word.offset / sizeof(uint64_t));
      groups[i / kGroupSize].values[i % kGroupSize] = word.value;
    }
  }

 private:
  struct [[gnu::may_alias]] Entry {
    uint64_t key;
    uint64_t identity;
    uint32_t next;
    uint32_t group_count;  // the groups follow
    uint64_t extent;       // of the stack that they cover, in bytes from the Frame
  };
  static constexpr size_t kGroupSize = 8;
  struct [[gnu::may_alias]] Group {
    uint16_t places[kGroupSize];  // in words from the Frame
    uint64_t values[kGroupSize];
  };
  static constexpr size_t kHeaderSlots = sizeof(Entry) / sizeof(uint64_t);
  static constexpr size_t kBuckets = 2048;
  static constexpr size_t kMaxCandidates = 256;

  static uint64_t key_of(const Frame& frame, uint64_t hint) {
    return mix(mix(frame.caller_stack_pointer(), frame.return_address), hint);
  }

  static bool fits(const StackWord& word) {
    return word.offset % sizeof(uint64_t) == 0 && word.offset / sizeof(uint64_t) <= UINT16_MAX;
  }

  static bool matches(const Entry& entry, const Frame& frame) {
    for (const Group& group : std::span(reinterpret_cast<const Group*>(&entry + 1), entry.group_count)) {
      uint64_t differences = 0;
#pragma GCC unroll 8
      for (size_t i = 0; i < kGroupSize; ++i)
        differences |= load_word(frame.words() + group.places[i]) ^ group.values[i];
      if (differences != 0) return false;
    }
    return true;
  }

  Entry& entry_at(uint32_t place) { return *reinterpret_cast<Entry*>(&slots_[place - 1]); }

  [[gnu::cold, gnu::noinline]] void clear() {
    slots_.clear();
    std::memset(buckets_, 0, sizeof buckets_);
  }

  uint32_t unload_count_;
  uint32_t own_shares_taken_;
  Vector<uint64_t> slots_;
  uint32_t buckets_[kBuckets];  // a place in slots_, counted from 1
};

}  // namespace cuvet::interposer
