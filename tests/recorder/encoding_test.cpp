#include <gtest/gtest.h>

#include <array>
#include <random>

#include "interposer/support/x86_64_vectors.h"
#include "interposer/writer/payload.h"
#include "trace/reader/cursor.h"

namespace cuvet::interposer {
namespace {

TEST(Encoding, VarintsOfEveryLengthStayInTheirRoomAndReadBack) {
  std::mt19937_64 random(1);
  for (unsigned bit = 0; bit < 64; ++bit) {
    const uint64_t power = uint64_t{1} << bit;
    for (const uint64_t value : {power - 1, power, 2 * power - 1, power | (random() & (power - 1))}) {
      std::array<uint8_t, 2 * kMaxVarintSize> room{};
      const trace::Bytes written(room.data(), write_varint(room.data(), value));
      trace::Cursor in(written);
      EXPECT_EQ(in.number(), value);
      EXPECT_TRUE(in.at_end() && written.size() <= kMaxVarintSize) << value;
    }
  }
}

TEST(Encoding, EachDifferingBitMarksItsWord) {
  const std::array<uint64_t, 8> first = {1, 2, UINT64_MAX, 0, 5, 6, 7, 8};
  EXPECT_EQ(differing_words(first.data(), first.data()), 0U);
  for (unsigned bit = 0; bit < 64 * first.size(); ++bit) {
    std::array second = first;
    second[bit / 64] ^= uint64_t{1} << bit % 64;
    EXPECT_EQ(differing_words(first.data(), second.data()), 1U << bit / 64);
  }
}

}  // namespace
}  // namespace cuvet::interposer
