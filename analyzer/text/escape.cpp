#include "analyzer/text/escape.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

namespace cuvet::text {
namespace {

struct Character {
  char32_t code = 0;
  size_t length = 0;  // 0 if the bytes are not valid UTF-8
};

Character first_character(std::string_view text) {
  constexpr size_t kLongestSequence = 4;
  const char* const start = text.data();
  if (utf8::find_invalid(start, start + std::min(text.size(), kLongestSequence)) == start) return {};
  const char* end = start;
  const char32_t code = utf8::unchecked::next(end);
  return {code, static_cast<size_t>(end - start)};
}

// The length of the first character, or 0 if it is invalid or would do something other than show itself.
size_t printable_length(std::string_view text) {
  const auto [code, length] = first_character(text);
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool changes_direction = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool is_forbidden_in_xml = code == 0xfffe || code == 0xffff;
  return is_control || changes_direction || is_forbidden_in_xml ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    out += length != 0       ? std::string(text.substr(0, length))
           : text[0] == '\t' ? " "
                             : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string cleaned(std::string_view text, size_t limit) {
  std::string out;
  while (!text.empty() && out.size() < limit) {
    size_t length = printable_length(text);
    if (length > 0) {
      out += text.substr(0, length);
    } else if (text.starts_with("\x1b[")) {
      length = std::min(text.find_first_not_of("0123456789;", 2), text.size() - 1) + 1;
    } else {
      length = 1;
      if (text[0] != '\0') out += text[0] == '\t' ? ' ' : '?';
    }
    text.remove_prefix(length);
  }
  return text.empty() ? out : out + "...";
}

std::string_view first_bytes(std::string_view text, size_t limit) {
  size_t size = 0;
  while (size < text.size()) {
    const size_t next = size + std::max<size_t>(first_character(text.substr(size)).length, 1);
    if (next > limit) break;
    size = next;
  }
  return text.substr(0, size);
}

std::string quoted(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '"' ? "\\\"" : c == '\\' ? "\\\\" : c == '\n' ? "\\n" : c == '\t' ? "\\t" : std::string(1, c);
  return fmt::format("\"{}\"", printable(escaped));
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-+=/.,:@%").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  const bool needs_escapes = printable(text) != text;
  std::string out = needs_escapes ? "$'" : "'";
  for (const char c : text) {
    if (!needs_escapes) {
      out += c == '\'' ? "'\\''" : std::string(1, c);
    } else {
      out += is_plain(c) ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
    }
  }
  return out + "'";
}

std::string shell_command(std::span<const std::string> words) {
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + shell_word(word);
  return command;
}

}  // namespace cuvet::text
