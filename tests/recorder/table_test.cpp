// The recorder's hash table against the standard library's.
#include "interposer/support/table.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace cuvet::interposer {
namespace {

TEST(Table, KeepsExactlyWhatWasNotErased) {
  constexpr uint64_t kKeys = 600;
  std::mt19937_64 random(1);
  Table<uint64_t> table{};
  std::map<uint64_t, uint64_t> expected;
  for (int round = 0; round < 400; ++round) {
    for (int i = 0; i < 40; ++i) {
      const uint64_t key = random() % kKeys + 1;
      ASSERT_TRUE(table.set(key, expected[key] = random() % 4));
    }
    const uint64_t erased = random() % 4;
    table.erase_if([&](uint64_t value) { return value == erased; });
    std::erase_if(expected, [&](const auto& entry) { return entry.second == erased; });
    std::map<uint64_t, uint64_t> found;
    for (uint64_t key = 1; key <= kKeys; ++key) {
      if (const uint64_t* value = table.find(key)) found[key] = *value;
    }
    ASSERT_EQ(found, expected);
    ASSERT_EQ(table.size(), expected.size());
  }
}

}  // namespace
}  // namespace cuvet::interposer
