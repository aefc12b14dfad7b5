// Builds short strings and messages in place.
#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace cuvet::interposer {

template <size_t kCapacity>
class BasicText {
 public:
  BasicText& operator<<(std::string_view piece) {
    const size_t fits = std::min(piece.size(), sizeof buffer_ - 1 - size_);
    std::copy_n(piece.begin(), fits, buffer_ + size_);
    buffer_[size_ += fits] = 0;
    return *this;
  }

  BasicText& operator<<(uint64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    do digits[--first] = static_cast<char>('0' + number % 10);
    while ((number /= 10) != 0);
    return *this << std::string_view(digits + first, sizeof digits - first);
  }

  [[nodiscard]] const char* c_str() const { return buffer_; }
  [[nodiscard]] std::string_view view() const { return {buffer_, size_}; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  char buffer_[kCapacity] = {};
  size_t size_ = 0;
};

using Text = BasicText<PATH_MAX>;
// Use this for text no longer than a file's name, since the program's threads may have little stack to spare.
using ShortText = BasicText<NAME_MAX + 2>;

}  // namespace cuvet::interposer
