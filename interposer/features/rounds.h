// Finds the loop that a thread is in, from the order of its calls.
//
// A training step launches from one place once for each layer, with that layer's addresses. A launch is thus much more
// like the one at the same point of the last step than like the last one from its place. A wrong guess costs only time
// and space.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "interposer/support/hash.h"
#include "interposer/support/lookahead.h"

namespace cuvet::interposer {

class Rounds {
 public:
  static constexpr uint32_t kMaxLength = 512;  // in calls

  // `place` stands for where the call is made, and with which kernel.
  void add_call(uint64_t place, Lookahead& lookahead) {
    last_two_ = mix(std::exchange(last_place_, place), place);
    Place& known = places_[mix(0, place) % kPlaces];
    lookahead.note(&known);
    ++now_;
    const uint32_t absence = static_cast<uint16_t>(now_ - std::exchange(known.last_seen, now_));
    known.visits = absence <= ++position_ ? known.visits + 1 : 0;
    // A place that a whole round did not come to belongs to a longer loop.
    const bool is_outer = absence > position_ + last_length_ && absence <= kMaxLength;
    if (place == first_place_ || is_outer || position_ > kMaxLength) [[unlikely]] {
      is_steady_ = place == first_place_ && position_ == last_length_;
      last_length_ = place == first_place_ ? position_ : std::min(absence, kMaxLength);
      first_place_ = place;
      position_ = known.visits = 0;
    }
    is_steady_ = is_steady_ && position_ < last_length_;
    visit_ = is_steady_ ? known.visits : 0;
  }

  // How often this round has come to the call's place before; 0 unless the last two rounds were equally long.
  [[nodiscard]] uint32_t visit() const { return visit_; }

  // Tends to be the same whenever the same call comes next.
  [[nodiscard]] uint64_t outlook() const { return is_steady_ ? first_place_ + position_ : last_two_; }

 private:
  static constexpr size_t kPlaces = 512;
  struct Place {
    uint16_t last_seen;
    uint16_t visits;
  };

  uint16_t now_;
  uint32_t position_;
  uint32_t last_length_;
  uint32_t visit_;
  bool is_steady_;
  uint64_t first_place_;
  uint64_t last_place_;
  uint64_t last_two_;
  Place places_[kPlaces];  // two that meet here count as one
};

}  // namespace cuvet::interposer
