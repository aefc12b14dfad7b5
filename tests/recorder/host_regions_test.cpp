// Which words are found to point into the host's memory.
#include "interposer/features/host_regions.h"

#include <gtest/gtest.h>

#include <memory>
#include <vector>

namespace cuvet::interposer {
namespace {

TEST(HostRegions, EachResidentRegionIsFoundOnce) {
  constexpr size_t kRegionSize = size_t{1} << trace::kHostRegionBits;
  constexpr size_t kRegions = 100;
  char* const memory = map_zeroed<char>(kRegions * kRegionSize);
  madvise(memory, kRegions * kRegionSize, MADV_NOHUGEPAGE);
  const auto regions = std::make_unique<HostRegions>();
  std::vector<uint64_t> resident;
  for (size_t i = 0; i < kRegions; i += 3) {
    memory[i * kRegionSize] = 1;
    resident.push_back(reinterpret_cast<uint64_t>(memory + i * kRegionSize));
  }
  for (size_t i = 0; i < 2 * kRegions; ++i) {
    for (const uint64_t number : {uint64_t{i}, uint64_t{i} << 56}) regions->examine(number, 0);
    regions->examine(reinterpret_cast<uint64_t>(memory + i % kRegions * kRegionSize), 0);
  }
  const auto found = regions->take_found();
  EXPECT_EQ(std::vector(found.begin(), found.end()), resident);
  munmap(memory, kRegions * kRegionSize);
}

TEST(HostRegions, OtherWordsDoNotBringARegionUpAgain) {
  const auto regions = std::make_unique<HostRegions>();
  const auto address = reinterpret_cast<uint64_t>(&regions);
  size_t found = 0;
  for (uint64_t columns = 4100; columns < 7000; ++columns) {
    regions->examine(columns << 32 | (address & UINT32_MAX), 0);
    regions->examine(address, 0);
    found += regions->take_found().size();
  }
  EXPECT_EQ(found, 1U);
}

}  // namespace
}  // namespace cuvet::interposer
