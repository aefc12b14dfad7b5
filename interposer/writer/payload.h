// Builds one record's payload.
#pragma once

#include <string_view>

#include "interposer/support/pages.h"

namespace cuvet::interposer {

inline constexpr size_t kMaxVarintSize = 10;

// What can be written as it is. A signed number has to go through zigzag().
template <class T>
concept Unsigned = std::is_unsigned_v<T> || std::is_enum_v<T>;

[[gnu::always_inline]] inline uint8_t* write_varint(uint8_t* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<uint8_t>(value | 0x80);
  *out = static_cast<uint8_t>(value);
  return out + 1;
}

inline uint64_t zigzag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}

class Payload : public Vector<uint8_t> {
 public:
  Payload& start() { return clear(), *this; }

  [[gnu::noinline]] Payload& number(uint64_t value) { return numbers(value); }

  template <Unsigned... Numbers>
  [[gnu::always_inline]] Payload& numbers(Numbers... values) {
    if (uint8_t* const first = room(sizeof...(values) * kMaxVarintSize)) [[likely]] {
      uint8_t* out = first;
      ((out = write_varint(out, static_cast<uint64_t>(values))), ...);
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
