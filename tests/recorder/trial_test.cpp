// How often each of two ways gets its turn.
#include "interposer/features/trial.h"

#include <gtest/gtest.h>

namespace cuvet::interposer {
namespace {

// Of so many turns, those that went to the first way.
int turns_of_first(Trial& trial, int turns, size_t first_cost, size_t second_cost) {
  int first = 0;
  for (int turn = 0; turn < turns; ++turn) {
    first += trial.prefers_first() ? 1 : 0;
    for (uint32_t use = 0; use < Trial::kUsesInTurn; ++use)
      trial.add_cost(trial.prefers_first() ? first_cost : second_cost);
  }
  return first;
}

TEST(Trial, TheCheaperWayGetsNearlyAllTurnsEvenAfterAChange) {
  Trial trial{};
  EXPECT_GT(turns_of_first(trial, 1000, 10, 40), 950);
  EXPECT_LT(turns_of_first(trial, 1000, 40, 10), 50);
  EXPECT_GT(turns_of_first(trial, 1000, 5, 10), 900);
}

}  // namespace
}  // namespace cuvet::interposer
