// The recorder's fast encoders against the plain definitions.
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <vector>

#include "interposer/support/x86_64_vectors.h"
#include "interposer/writer/payload.h"
#include "trace/format.h"

namespace cuvet::interposer {
namespace {

std::vector<uint8_t> plain_varint(uint64_t value) {
  std::vector<uint8_t> bytes;
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<uint8_t>(value | 0x80));
  bytes.push_back(static_cast<uint8_t>(value));
  return bytes;
}

TEST(Encoding, VarintsOfEveryLengthStayInTheirRoom) {
  constexpr uint8_t kUntouched = 0xa5;
  std::mt19937_64 random(1);
  for (unsigned bit = 0; bit < 64; ++bit) {
    const uint64_t power = uint64_t{1} << bit;
    for (const uint64_t value : {power - 1, power, 2 * power - 1, power | (random() & (power - 1))}) {
      std::array<uint8_t, kMaxVarintSize + 1> room{};
      room.back() = kUntouched;
      EXPECT_EQ(std::vector(room.data(), write_varint(room.data(), value)), plain_varint(value)) << value;
      EXPECT_EQ(std::vector(room.data(), write_any_varint(room.data(), value)), plain_varint(value)) << value;
      EXPECT_EQ(room.back(), kUntouched);
    }
  }
}

TEST(Encoding, CopyingGivesTheChecksum) {
  std::mt19937 random(2);
  for (const size_t size : {0, 1, 15, 16, 17, 31, 32, 100, 70'001, 1 << 20}) {
    std::vector<uint8_t> from(size + kVectorSize);
    for (uint8_t& byte : from) byte = static_cast<uint8_t>(random());
    std::vector<uint8_t> to(from.size());
    const auto position = static_cast<uint32_t>(random() % 100'000);
    EXPECT_EQ(copy_with_checksum(7, position, to.data(), from.data(), size),
              trace::checksum(7, position, from.data(), size));
    std::fill(from.end() - kVectorSize, from.end(), 0);
    EXPECT_EQ(to, from);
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
