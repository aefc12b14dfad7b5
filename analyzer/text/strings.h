// Small tools for taking text apart. They accept any bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet::text {

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// The text without the ASCII white space at its two ends.
std::string_view trimmed(std::string_view text);

// Removes the first line from `text` and returns it without its ending.
std::string_view take_line(std::string_view& text);

// What follows the first `marker`, or nothing if there is none.
std::string_view after(std::string_view text, std::string_view marker);

// The pieces between separators, without the empty ones.
std::vector<std::string> split(std::string_view text, char separator);

// The number at the start of the text, unless it has a sign or is too large.
std::optional<int> leading_number(std::string_view text);

// 4310 becomes "4,310".
std::string with_commas(uint64_t number);

}  // namespace cuvet::text
