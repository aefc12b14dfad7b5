// Which loops are found in the order of a thread's calls.
#include "interposer/features/rounds.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

namespace cuvet::interposer {
namespace {

using testing::Each;
using testing::ElementsAre;

class Looping : public testing::Test {
 protected:
  // Makes a call for each letter, so many times over. Returns the visits of the last time.
  std::vector<uint32_t> repeat(int times, const std::string& places) {
    std::vector<uint32_t> visits;
    for (int time = 0; time < times; ++time) {
      visits.clear();
      outlooks_.clear();
      for (const char place : places) {
        rounds_->add_call(static_cast<uint64_t>(place) << 20, *lookahead_);
        visits.push_back(rounds_->visit());
        outlooks_.insert(rounds_->outlook());
      }
    }
    return visits;
  }

  [[nodiscard]] size_t distinct_outlooks() const { return outlooks_.size(); }

 private:
  std::unique_ptr<Rounds> rounds_ = std::make_unique<Rounds>();
  std::unique_ptr<Lookahead> lookahead_ = std::make_unique<Lookahead>();
  std::set<uint64_t> outlooks_;
};

TEST_F(Looping, EachLayerIsAVisitOfItsOwn) {
  EXPECT_THAT(repeat(100, "abababs"), ElementsAre(0, 0, 1, 1, 2, 2, 0));
  EXPECT_EQ(distinct_outlooks(), 7U);
}

TEST_F(Looping, ALoopOfOneCallHasOneVisit) { EXPECT_THAT(repeat(2000, "a"), ElementsAre(0)); }

TEST_F(Looping, ANewLoopTakesOver) {
  repeat(100, "abababs");
  EXPECT_THAT(repeat(200, "cccxy"), ElementsAre(0, 1, 2, 0, 0));
}

TEST_F(Looping, TheOuterLoopIsFoundAfterALongInnerOne) {
  repeat(2000, "ab");
  EXPECT_THAT(repeat(4, "ababstu"), ElementsAre(0, 0, 1, 1, 0, 0, 0));
}

TEST_F(Looping, RoundsOfChangingLengthHaveNoVisits) {
  repeat(10, "aasaaas");
  for (size_t length = 4; length < 20; ++length) EXPECT_THAT(repeat(1, std::string(length, 'a') + "s"), Each(0U));
}

TEST_F(Looping, OnlyTheInnerLoopOfAVeryLongOneIsFound) {
  std::string step;
  while (step.size() < size_t{4} * Rounds::kMaxLength) step += "aab";
  const std::vector<uint32_t> visits = repeat(40, step + "s");
  EXPECT_THAT(visits, Each(testing::Le(1U)));
  EXPECT_THAT(std::vector(visits.end() - 4, visits.end() - 1), ElementsAre(0, 1, 0));
}

}  // namespace
}  // namespace cuvet::interposer
