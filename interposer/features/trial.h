// Chooses between two encodings by using each for a while and comparing how many bytes they took.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cuvet::interposer {

class Trial {
 public:
  static constexpr uint32_t kUsesInTurn = 2048;

  [[nodiscard]] bool prefers_first() const { return way_ == 0; }

  // Counts one use of the preferred encoding, which took `cost` bytes.
  void add_cost(size_t cost) {
    spent_ += cost;
    if (++uses_ == kUsesInTurn) [[unlikely]]
      choose();
  }

 private:
  // The remembered cost of the unused encoding shrinks a little at each choice, so that it is tried again in the end.
  // The closer it was to winning, the sooner that happens.
  [[gnu::cold, gnu::noinline]] void choose() {
    constexpr uint64_t kFading = 32;
    costs_[way_] = spent_;
    costs_[1 - way_] -= costs_[1 - way_] / kFading;
    way_ = costs_[0] <= costs_[1] ? 0 : 1;
    spent_ = uses_ = 0;
  }

  uint32_t way_;
  uint32_t uses_;
  uint64_t spent_;
  uint64_t costs_[2];  // of each way's last turn
};

}  // namespace cuvet::interposer
