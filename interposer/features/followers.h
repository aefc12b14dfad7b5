// Remembers which of a few pieces of work each stream, event or host function comes after. Waiting for one of those
// then tells which of the work is done.
#pragma once

#include <bitset>

#include "interposer/support/watch_link.h"

namespace cuvet::interposer {

// A bit for each slot that holds a piece of work.
using Slots = std::bitset<kHostUseSlots>;

// bitset::set() can throw, which would make the recorder depend on the C++ library.
inline Slots only_slot(size_t slot) { return Slots(1) << slot; }

class Followers {
 public:
  struct Follower {
    uint64_t key;
    uint64_t legacy;  // of a blocking stream, the key of its context's legacy default stream; otherwise 0
    Slots after;
  };

  [[nodiscard]] Slots of(uint64_t key) const {
    for (size_t i = 0; i < count_; ++i) {
      if (all_[i].key == key) return all_[i].after;
    }
    return {};
  }

  // A legacy default stream and the blocking streams wait for each other.
  [[nodiscard]] Slots of_stream(uint64_t key, uint64_t legacy) const {
    Slots after;
    for (size_t i = 0; i < count_; ++i) {
      if (all_[i].key == key || all_[i].key == legacy || all_[i].legacy == key) after |= all_[i].after;
    }
    return after;
  }

  // False if there is no room.
  bool set(const Follower& follower) {
    size_t place = 0;
    while (place < count_ && all_[place].key != follower.key) ++place;
    if (follower.after.none()) {
      if (place < count_) all_[place] = all_[--count_];
      return true;
    }
    if (place == std::size(all_)) return false;
    all_[place] = follower;
    if (place == count_) ++count_;
    return true;
  }

  void forget(const Slots& done) {
    const Slots rest = ~done;
    for (size_t i = count_; i-- > 0;) {
      all_[i].after &= rest;
      if (all_[i].after.none()) all_[i] = all_[--count_];
    }
  }

 private:
  Follower all_[2 * kHostUseSlots];  // only those that come after some of the work
  size_t count_;
};

}  // namespace cuvet::interposer
