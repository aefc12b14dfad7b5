// Users' text stays text: names, paths and logs may hold control characters and invalid UTF-8.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cuvet::text {

// For a terminal: control characters and invalid bytes become \xNN, and a tab a space.
std::string printable(std::string_view text);
// The same in double quotes, with quotes and backslashes escaped.
std::string quoted(std::string_view text);

// For what a compiler or another tool printed. Colour codes go, and other bytes that are not printable become `?`.
// Text beyond about `limit` bytes is replaced by "...".
std::string cleaned(std::string_view text, size_t limit = 500);

// At most `limit` bytes from the start of the text. The cut never falls inside a character.
std::string_view first_bytes(std::string_view text, size_t limit);

// For a command that the user may paste into a shell. The result is printable, whatever the words hold.
std::string shell_word(std::string_view text);
std::string shell_command(std::span<const std::string> words);

}  // namespace cuvet::text
