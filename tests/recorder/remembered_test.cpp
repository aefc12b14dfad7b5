// How many stacks the threads of a process remember.
#include "interposer/stacks/remembered.h"

#include <gtest/gtest.h>

#include <memory>
#include <vector>

namespace cuvet::interposer {
namespace {

constexpr size_t kWordsRead = 160;      // as under a deep framework
constexpr size_t kBytesOfStack = 1632;  // that remembering them takes
constexpr size_t kStacksInShare = RememberedStacks::kShareBytes / kBytesOfStack;

class Remembering : public testing::Test {
 protected:
  // Shows a new thread so many stacks, and returns how many of them it then knows.
  size_t known_of(size_t count) {
    const auto remembered = std::make_unique<RememberedStacks>();
    const auto& frame = *reinterpret_cast<const Frame*>(stack_.data());
    const auto begin = reinterpret_cast<uintptr_t>(stack_.data());
    std::vector<StackWord> words(kWordsRead);
    for (size_t i = 0; i < kWordsRead; ++i) words[i].offset = i * sizeof(uint64_t);
    for (size_t id = 1; id <= count; ++id) remembered->add(frame, id, words, id, shares_taken_);
    HostMemory memory({begin, begin + kWordsRead * sizeof(uint64_t)}, begin);
    size_t known = 0;
    for (size_t id = 1; id <= count; ++id) known += remembered->find(frame, memory, id) == id ? 1 : 0;
    return known;
  }

 private:
  std::vector<uint64_t> stack_ = std::vector<uint64_t>(kWordsRead);
  uint32_t shares_taken_ = 0;
};

TEST_F(Remembering, OneThreadKeepsThousandsOfDeepStacks) { EXPECT_EQ(known_of(5000), 5000U); }

TEST_F(Remembering, OneThreadCannotEmptyThePool) {
  EXPECT_LT(known_of(20'000), 20'000U);
  EXPECT_EQ(known_of(5000), 5000U);
}

TEST_F(Remembering, ManyThreadsShareOnePool) {
  constexpr size_t kThreads = 32;
  size_t known = 0;
  for (size_t i = 0; i < kThreads; ++i) known += known_of(1200);
  EXPECT_LE(known, (kThreads + RememberedStacks::kSharesInPool) * (kStacksInShare + 1));
  EXPECT_EQ(known_of(kStacksInShare), kStacksInShare);
}

}  // namespace
}  // namespace cuvet::interposer
