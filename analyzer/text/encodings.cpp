#include "analyzer/text/encodings.h"

#include <utf8.h>

#include <algorithm>
#include <cstdint>
#include <iterator>

namespace cuvet::text {
namespace {

using namespace std::string_view_literals;

// Converts text whose units are `width` bytes wide: Latin-1, UTF-16 or UTF-32. A unit that is no character becomes
// U+FFFD, so that one damaged comment does not make the whole file unreadable.
std::string from_units(std::string_view bytes, size_t width, bool is_big_endian) {
  std::u32string units(bytes.size() / width, 0);
  for (size_t at = 0; at < units.size() * width; ++at) {
    const size_t place = is_big_endian ? width - 1 - at % width : at % width;
    units[at / width] |= char32_t{static_cast<uint8_t>(bytes[at])} << (8 * place);
  }
  const auto is_between = [](char32_t unit, char32_t first, char32_t last) { return unit >= first && unit <= last; };
  std::string text;
  for (const char32_t* unit = units.c_str(); unit != units.c_str() + units.size(); ++unit) {
    if (is_between(unit[0], 0xd800, 0xdbff) && is_between(unit[1], 0xdc00, 0xdfff)) {
      utf8::utf16to8(unit, unit + 2, std::back_inserter(text));
      ++unit;
    } else {
      utf8::append(is_between(*unit, 0xd800, 0xdfff) || *unit > 0x10ffff ? U'\ufffd' : *unit, text);
    }
  }
  return text;
}

std::string as_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return from_units(bytes, 4, false);
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return from_units(bytes, 4, true);
  // Without a byte-order mark, UTF-16 shows itself by the zero byte in its first character.
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == 0)) return from_units(bytes, 2, false);
  if (bytes.starts_with("\xfe\xff") || (bytes.size() > 1 && bytes[0] == 0)) return from_units(bytes, 2, true);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  // Each line is judged alone, since one Latin-1 comment from an old editor must not spoil the names on other lines.
  std::string text;
  while (!bytes.empty()) {
    const std::string_view line = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
    text += utf8::is_valid(line.begin(), line.end()) ? std::string(line) : from_units(line, 1, false);
    bytes.remove_prefix(line.size());
  }
  return text;
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  constexpr std::u32string_view kInvisible = U"\ufeff\u200b\u2060\x1a";  // The last ends a DOS file.
  constexpr std::u32string_view kSpaces = U"\u00a0\u2009\u202f\u3000";
  const std::string original = as_utf8(bytes);
  std::string text;
  char32_t previous = 0;
  for (auto at = original.begin(); at != original.end();) {
    const char32_t character = utf8::next(at, original.end());
    const bool ends_crlf = previous == '\r' && character == '\n';
    previous = character;
    if (ends_crlf || kInvisible.find(character) != std::u32string_view::npos) continue;
    const bool is_space = kSpaces.find(character) != std::u32string_view::npos;
    utf8::append(character == '\r' ? U'\n' : is_space ? U' ' : character, text);
  }
  return text;
}

}  // namespace cuvet::text
