// Builds one record's payload.
#pragma once

#include <string_view>

#include "interposer/support/pages.h"

namespace cuvet::interposer {

inline constexpr size_t kMaxVarintSize = 16;  // ten bytes, and room for the wide stores that write past them

// Writes a LEB128 number by spreading its bits over eight bytes at once. The processor would often mispredict where a
// loop over single bytes ends.
[[gnu::always_inline]] inline uint8_t* write_any_varint(uint8_t* out, uint64_t value) {
  constexpr uint64_t kMoreFollows = 0x8080808080808080;
  constexpr unsigned kBitsInEightBytes = 56;
  uint64_t spread = (value & 0xfffffff) | (value << 8 >> 36 << 32);
  spread += (spread & 0x0fffc0000fffc000) * 3;
  spread += spread & 0x3f803f803f803f80;
  if (const uint64_t top = value >> kBitsInEightBytes; top != 0) [[unlikely]] {
    store_word(out, spread | kMoreFollows);
    store_word(out + 8, top | (top >> 7) << 8);
    return out + 9 + (top >> 7);
  }
  const unsigned more_bits = static_cast<unsigned>(63 - __builtin_clzll(spread | 1)) & 56;
  store_word(out, spread | (kMoreFollows & ((uint64_t{1} << more_bits) - 1)));
  return out + more_bits / 8 + 1;
}

// For a value of two bytes or more.
[[gnu::hot, gnu::noinline]] inline uint8_t* write_long_varint(uint8_t* out, uint64_t value) {
  if (value >> 14 != 0) return write_any_varint(out, value);
  out[0] = static_cast<uint8_t>(value | 0x80);
  out[1] = static_cast<uint8_t>(value >> 7);
  return out + 2;
}

[[gnu::always_inline]] inline uint8_t* write_varint(uint8_t* out, uint64_t value) {
  if (value >= 0x80) return write_long_varint(out, value);
  return *out = static_cast<uint8_t>(value), out + 1;
}

inline uint64_t zigzag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}

class Payload : public Vector<uint8_t> {
 public:
  Payload& start() { return clear(), *this; }

  [[gnu::noinline]] Payload& number(uint64_t value) { return numbers(value); }

  template <class... Numbers>
  [[gnu::always_inline]] Payload& numbers(Numbers... values) {
    if (uint8_t* const first = room(sizeof...(values) * kMaxVarintSize)) [[likely]] {
      uint8_t* out = first;
      ((out = write_varint(out, values)), ...);
      advance(static_cast<size_t>(out - first));
    }
    return *this;
  }

  Payload& bytes(const void* data, size_t size) {
    number(size).append(static_cast<const uint8_t*>(data), size);
    return *this;
  }

  Payload& text(std::string_view text) { return bytes(text.data(), text.size()); }
};

}  // namespace cuvet::interposer
