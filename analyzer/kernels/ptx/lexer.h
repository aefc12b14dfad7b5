// Splits PTX into tokens.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "analyzer/kernels/problem.h"

namespace cuvet::kernels::ptx {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' || c == '%';
}

// The value of an integer literal, or the bits of a hexadecimal floating-point one.
std::optional<uint64_t> literal_bits(std::string_view token);

// A token is a directive (`.reg`), a word with its suffixes (`ld.global.u32`, `%tid.x`, `1.5`), a string, or one
// other character. It is empty at the end of the text.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { advance(); }

  std::string_view peek() const { return token_; }
  bool accept(std::string_view token);
  // These throw at the end of the text, and on a token of another kind.
  std::string_view take();
  std::string_view take_word();
  uint64_t take_integer();
  void expect(std::string_view token) { require(accept(token)); }
  void skip_past(std::string_view token);

  // The text from the current token on.
  std::string_view rest() const { return {token_.data(), token_.size() + rest_.size()}; }

 private:
  void advance();

  std::string_view token_;
  std::string_view rest_;
};

// The length of the comment or string that the text starts with, or 0.
size_t comment_length(std::string_view text);
size_t string_length(std::string_view text);

}  // namespace cuvet::kernels::ptx
