#include "analyzer/kernels/ptx/lexer.h"

#include <algorithm>
#include <charconv>

namespace cuvet::kernels::ptx {
namespace {

size_t length_through(std::string_view text, std::string_view end, size_t from) {
  const size_t position = text.find(end, from);
  return position == std::string_view::npos ? text.size() : position + end.size();
}

size_t token_length(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] == '"') return string_length(text);
  const bool directive = text[0] == '.';
  if (!directive && !is_name_character(text[0])) return 1;
  size_t length = 1;
  while (length < text.size()) {
    if (is_name_character(text[length]) || (text[length] == '.' && !directive)) {
      ++length;
    } else if (text.substr(length, 2) == "::") {
      length += 2;
    } else {
      break;
    }
  }
  return length;
}

}  // namespace

size_t comment_length(std::string_view text) {
  if (text.starts_with("//")) return length_through(text, "\n", 2);
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  return 0;
}

size_t string_length(std::string_view text) {
  if (!text.starts_with('"')) return 0;
  size_t length = 1;
  while (length < text.size() && text[length] != '"' && text[length] != '\n') length += text[length] == '\\' ? 2 : 1;
  return std::min(length + 1, text.size());
}

std::optional<uint64_t> literal_bits(std::string_view token) {
  if (token.empty() || !is_digit(token[0])) return std::nullopt;
  if (token.ends_with('U')) token.remove_suffix(1);
  int base = 10;
  if (token.size() > 1 && token[0] == '0') {
    base = 8;
    if (std::string_view("xXfFdD").find(token[1]) != std::string_view::npos) base = 16;
    if (token[1] == 'b' || token[1] == 'B') base = 2;
    if (base != 8) token.remove_prefix(2);
  }
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value, base);
  if (error != std::errc() || end != token.data() + token.size()) return std::nullopt;
  return value;
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

std::string_view Lexer::take() {
  const std::string_view token = token_;
  require(!token.empty());
  advance();
  return token;
}

std::string_view Lexer::take_word() {
  const std::string_view word = take();
  require(is_name_character(word[0]));
  return word;
}

uint64_t Lexer::take_integer() {
  const auto value = literal_bits(take());
  require(value.has_value());
  return *value;
}

void Lexer::skip_past(std::string_view token) {
  while (take() != token) {
  }
}

void Lexer::advance() {
  while (!rest_.empty()) {
    const char c = rest_[0];
    const size_t blank = c == ' ' || (c >= '\t' && c <= '\r') ? 1 : comment_length(rest_);
    if (blank == 0) break;
    rest_.remove_prefix(blank);
  }
  token_ = rest_.substr(0, token_length(rest_));
  rest_.remove_prefix(token_.size());
}

}  // namespace cuvet::kernels::ptx
