// Which words of a kernel's arguments are looked into.
#include "interposer/features/host_regions.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <vector>

namespace cuvet::interposer {
namespace {

TEST(HostRegions, EachRegionComesUpOnce) {
  constexpr size_t kRegionSize = size_t{1} << trace::kHostRegionBits;
  constexpr size_t kRegions = 100;
  const auto regions = std::make_unique<HostRegions>();
  std::vector<uint64_t> first_words;
  for (size_t i = 0; i < 2 * kRegions; ++i) {
    for (const uint64_t number : {uint64_t{i}, uint64_t{i} << 56}) regions->examine(number, 0);
    const uint64_t address = kLowestHighMapping + i % kRegions * kRegionSize + i;
    regions->examine(address, 0);
    if (i < kRegions) first_words.push_back(address);
  }
  const auto found = regions->take_new();
  EXPECT_EQ(std::vector(found.begin(), found.end()), first_words);
}

TEST(HostRegions, OtherWordsDoNotBringARegionUpAgain) {
  const auto regions = std::make_unique<HostRegions>();
  const auto address = reinterpret_cast<uint64_t>(&regions);
  size_t found = 0;
  for (uint64_t columns = 4100; columns < 7000; ++columns) {
    regions->examine(columns << 32 | (address & UINT32_MAX), 0);
    regions->examine(address, 0);
    found += std::ranges::count(regions->take_new(), address);
  }
  EXPECT_EQ(found, 1U);
}

}  // namespace
}  // namespace cuvet::interposer
