// Finds the loop that a thread is in, from the order of its calls.
//
// A training step launches a kernel from one call site once for each layer, with that layer's addresses. A launch
// therefore resembles the one at the same point of the previous step more than the previous launch from its call site.
// One pass through the loop is called a round. A wrong guess about the loop costs only time and space.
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

  // `place` identifies the call's stack and kernel.
  void add_call(uint64_t place, Lookahead& lookahead) {
    last_two_ = mix(std::exchange(last_place_, place), place);
    Place& known = places_[mix(0, place) % kPlaces];
    lookahead.note(&known);
    ++now_;
    const uint32_t absence = static_cast<uint16_t>(now_ - std::exchange(known.last_seen, now_));
    known.visits = absence <= ++position_ ? known.visits + 1 : 0;
    // If the previous round never came to this place, the place belongs to an outer loop, whose rounds are followed
    // from here on.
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

  // How many times this round has already come to the place of the latest call. It is 0 unless the last two rounds were
  // equally long.
  [[nodiscard]] uint32_t visit() const { return visit_; }

  // A number for the thread's position in its loop. When it has had the same value before, the same call is likely to
  // come next.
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
  Place places_[kPlaces];  // by hash; two places with the same hash are taken for one
};

}  // namespace cuvet::interposer
