// Reads a record's payload. Traces come attached to bug reports, so nothing in one is trusted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace cuvet::trace {

using Bytes = std::span<const uint8_t>;

// Thrown at the first thing that cannot be right. The reader keeps what came before it.
struct Damage {};

// The most of something that the reader accepts, so that a small file cannot make it use much memory or time.
struct Limit {
  uint64_t most;
  const char* of_what;

  void enforce(uint64_t value) const;
};

// Reading stops as it does at damage, and the summary names the limit.
struct OverLimit : Damage {
  Limit limit;
};

inline void Limit::enforce(uint64_t value) const {
  if (value > most) throw OverLimit{{}, *this};
}

class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(Bytes bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  [[nodiscard]] bool at_end() const { return next_ == end_; }
  [[nodiscard]] size_t remaining() const { return static_cast<size_t>(end_ - next_); }
  [[nodiscard]] const uint8_t* position() const { return next_; }

  uint8_t byte() {
    if (at_end()) fail();
    return *next_++;
  }

  // Most numbers take one byte.
  [[gnu::always_inline]] uint64_t number() { return !at_end() && *next_ < 0x80 ? *next_++ : long_number(); }

  [[gnu::always_inline]] uint64_t number_up_to(uint64_t limit) {
    const uint64_t value = number();
    if (value > limit) fail();
    return value;
  }

  uint64_t number_within(const Limit& limit) {
    const uint64_t value = number();
    return limit.enforce(value), value;
  }

  uint32_t id() { return static_cast<uint32_t>(number_up_to(UINT32_MAX)); }

  // The length of a list whose every item takes at least a byte.
  size_t length() { return number_up_to(remaining()); }

  int64_t signed_number() {
    const uint64_t value = number();
    return static_cast<int64_t>(value >> 1 ^ (0 - (value & 1)));
  }

  Bytes take(size_t size) {
    if (size > remaining()) fail();
    next_ += size;
    return {next_ - size, size};
  }

  Bytes bytes() { return take(number()); }

  std::string_view text() {
    const Bytes raw = bytes();
    return {reinterpret_cast<const char*>(raw.data()), raw.size()};
  }

 private:
  [[noreturn, gnu::noinline]] static void fail() { throw Damage{}; }

  uint64_t long_number() {
    uint64_t value = 0;
    const size_t most = std::min<size_t>(remaining(), 10);
    for (size_t i = 0; i < most; ++i) {
      value |= uint64_t{next_[i] & 0x7fU} << 7 * i;
      if (next_[i] < 0x80) return next_ += i + 1, value;
    }
    fail();
  }

  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
};

}  // namespace cuvet::trace
