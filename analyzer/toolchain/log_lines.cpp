#include "analyzer/toolchain/log_lines.h"

#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"

namespace cuvet::toolchain {
namespace {

constexpr size_t kLongestLine = 2000;
constexpr std::string_view kWrapIndent = "          ";

bool is_underline(std::string_view line) {
  return text::contains(line, "^") && text::cleaned(line, kLongestLine).find_first_not_of(" ^~|") == std::string::npos;
}

// GCC and Clang quote source behind a gutter, as in "  12 | code".
bool has_gutter(std::string_view line) {
  const size_t bar = line.find_first_not_of(" 0123456789");
  return bar != std::string_view::npos && line[bar] == '|';
}

bool is_quoted_source(std::string_view line, std::string_view rest) {
  return has_gutter(line) || is_underline(line) || is_underline(text::take_line(rest));
}

}  // namespace

std::optional<std::string> LogLines::next() {
  while (!rest_.empty()) {
    const std::string cleaned = text::cleaned(text::take_line(rest_), kLongestLine);
    std::string line(text::trimmed(cleaned));
    if (line.empty() || is_quoted_source(line, rest_)) continue;
    if (line.starts_with('"')) join_wrapped_text(line);
    return line;
  }
  return std::nullopt;
}

// nvc++ starts a message with a quoted file name and wraps it at 80 columns.
void LogLines::join_wrapped_text(std::string& line) {
  while (line.size() < kLongestLine) {
    std::string_view rest = rest_;
    const std::string_view next = text::take_line(rest);
    const std::string_view text = text::trimmed(next);
    if (!next.starts_with(kWrapIndent) || text.empty()) return;
    if (text.starts_with("detected during") || is_quoted_source(next, rest)) return;
    line.append(" ").append(text::cleaned(text, kLongestLine));
    rest_ = rest;
  }
}

}  // namespace cuvet::toolchain
