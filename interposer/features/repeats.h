// Keeps repeated calls small: a getter seen before takes one byte, and a spin on a query takes constant space.
#pragma once

#include "interposer/features/call.h"
#include "interposer/writer/lane.h"

namespace cuvet::interposer {

class GetterSlots {
 public:
  // Records a getter that succeeded.
  void record(Call& call, uint32_t function);

  // Records a getter in one byte, if a slot holds the same function with the same values. Otherwise it writes nothing
  // and returns false.
  [[gnu::always_inline]] bool repeat(Lane& lane, uint32_t function, uint32_t salt,
                                     std::span<const uint64_t> values) const {
    const unsigned index = slot_for(function, salt, values);
    const Slot& slot = slots_[index];
    uint64_t differences = slot.function ^ function;
#pragma GCC unroll 5
    for (size_t i = 0; i < values.size(); ++i) differences |= slot.values[i] ^ values[i];
    if (differences != 0) [[unlikely]]
      return false;
    return lane.append_getter_again(index);
  }

 private:
  [[gnu::always_inline]] static unsigned slot_for(uint32_t function, uint32_t salt, std::span<const uint64_t> values) {
    constexpr uint32_t kWeights[kMaxValues] = {0x85ebca6b, 0xc2b2ae35, 0x27d4eb2f, 0x165667b1,
                                               0x7feb352d, 0x846ca68b, 0x2c1b3c6d};
    uint32_t hash = function;
#pragma GCC unroll 5
    for (size_t i = 0; i < values.size(); ++i) hash += static_cast<uint32_t>(values[i]) * kWeights[i];
    static_assert(trace::kGetterSlots == 1U << (32 - 25));
    return hash * (salt + kOddWeight) >> 25;
  }

  static constexpr uint32_t kOddWeight = 0x9e3779b1;
  static constexpr size_t kMaxValues = 7;
  struct alignas(64) Slot {
    uint32_t function;  // 0 if the slot cannot be repeated
    uint32_t epoch;
    uint64_t values[kMaxValues];
  };
  Slot slots_[trace::kGetterSlots];
  uint32_t evictions_;
};

// Shortens a loop that polls a stream or an event. Every query is written before it is made, in case it never returns.
// If it then turns out to repeat the previous turn of the loop, the lane is rewound to erase it and the getters before
// it, and a count goes up instead.
class Poll {
 public:
  // Call this before the query's entry is written.
  void before(Call& call);
  // Returns true if the query was counted as a repeat. Otherwise the caller must write its exit and then call
  // exit_written().
  bool absorb(Call& call, int result, uint64_t exit_time);
  void entry_written(const Lane& lane) { after_entry_ = lane.mark(); }
  void exit_written(Call& call, int result);

 private:
  static constexpr size_t kMaxGetters = 64;

  uint64_t identity_;  // of the last query: its function, handle and stack
  int result_;
  bool is_next_turn_;
  Lane::Mark end_of_turn_;
  Lane::Mark after_entry_;
  uint64_t time_at_end_;
  uint8_t* repeat_;  // the payload of the repeat record that ends at end_of_turn_, if there is one
  uint64_t count_;
  uint8_t getters_[kMaxGetters];
  size_t getter_count_;
};

}  // namespace cuvet::interposer
