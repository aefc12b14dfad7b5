#include "analyzer/toolchain/compile_log.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>

#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "analyzer/toolchain/log_lines.h"

namespace cuvet::toolchain {
namespace {

constexpr size_t kNone = std::string_view::npos;

struct Severity {
  std::string_view words;
  bool is_error;
};

// The first match wins, so "fatal error" and its like must come before "error".
constexpr auto kSeverities = std::to_array<Severity>({{"catastrophic error", true},
                                                      {"Command-line error", true},
                                                      {"fatal error", true},
                                                      {"internal compiler error", true},
                                                      {"internal error", true},
                                                      {"error", true},
                                                      {"fatal", true},
                                                      {"warning", false},
                                                      {"note", false},
                                                      {"remark", false},
                                                      {"info", false}});

// Messages with these words only say that there were other errors.
constexpr auto kClosingRemarks = std::to_array<std::string_view>(
    {"Ptx assembly aborted", "ld returned", "linker command failed", "ptxas command failed", "too many errors"});

// Removes ":12" from the end of `text` and returns the number.
std::optional<int> take_last_number(std::string_view& text) {
  const size_t colon = text.find_last_not_of("0123456789");
  if (colon == kNone || text[colon] != ':') return std::nullopt;
  const auto number = text::leading_number(text.substr(colon + 1));
  if (number) text = text.substr(0, colon);
  return number;
}

// Reads `"file", line 3`, `ptxas file, line 3`, `file(3)`, `file:3` or `file:3:7`. Anything else is a tool's name.
CompileError at_place(std::string_view place, std::string_view message) {
  // Frameworks put words of their own before a log's first line, so the place may start in the middle of the text.
  if (const size_t prefix = place.rfind(": "); prefix != kNone) place.remove_prefix(prefix + 2);
  std::optional<int> line;
  if (const size_t comma = place.rfind(", line "); comma != kNone) {
    line = text::leading_number(text::after(place.substr(comma), ", line "));
    place = place.substr(0, comma);
    if (place.starts_with("ptxas ")) place = text::after(place, " ");
    if (place.size() >= 2 && place.starts_with('"')) place = place.substr(1, place.size() - 2);
    if (place == "application ptx input") place = {};
  } else if (const size_t open = place.rfind('('); open != kNone && place.ends_with(')')) {
    line = text::leading_number(place.substr(open + 1));
    place = place.substr(0, open);
  } else if (const auto last = take_last_number(place)) {
    line = take_last_number(place).value_or(*last);
  }
  return {line ? text::cleaned(place) : "", line.value_or(0), text::cleaned(text::trimmed(message))};
}

// The HPC SDK's back end and driver: "NVC++-S-0155-message (file: 3)" and "nvc++-Error-message".
std::optional<CompileError> parse_hpc_error(std::string_view line) {
  const std::string_view tool = line.substr(0, line.find('-'));
  const std::string_view rest = line.substr(tool.size());
  if ((tool == "nvc++" || tool == "nvc") && (rest.starts_with("-Error-") || rest.starts_with("-Fatal-"))) {
    return at_place("", text::after(rest.substr(1), "-"));
  }
  if (tool != "NVC++" || !(rest.starts_with("-S-") || rest.starts_with("-F-"))) return std::nullopt;
  const std::string_view message = text::after(rest.substr(3), "-");
  const size_t open = message.rfind(" (");
  const std::string_view place = open == kNone ? "" : message.substr(open + 2);
  const auto number = text::leading_number(text::after(place, ": "));
  if (!number) return at_place("", message);
  return CompileError{text::cleaned(place.substr(0, place.find(": "))), *number,
                      text::cleaned(text::trimmed(message.substr(0, open)))};
}

// What may stand before a severity: nothing, a place and its punctuation, or a tool's name and a space.
std::optional<std::string_view> place_before_severity(std::string_view text) {
  if (!text.empty() && !text.ends_with(' ')) return std::nullopt;
  text = text::trimmed(text);
  if (text.ends_with(':') || text.ends_with(';')) return text.substr(0, text.size() - 1);
  return text::contains(text, " ") ? std::nullopt : std::optional<std::string_view>("");
}

std::optional<CompileError> parse_error(std::string_view line) {
  if (auto error = parse_hpc_error(line)) return error;
  // The first severity decides, since a warning's text may well contain "error:".
  for (size_t start = 0, colon = 0; (colon = line.find(':', start)) != kNone; start = colon + 1) {
    std::string_view field = line.substr(start, colon - start);
    field = field.substr(0, field.rfind(" #"));  // as in "error #20-D:"
    field = field.substr(0, field.find_last_not_of(' ') + 1);
    const auto severity =
        std::ranges::find_if(kSeverities, [&](const Severity& s) { return field.ends_with(s.words); });
    if (severity == kSeverities.end()) continue;
    const auto place = place_before_severity(line.substr(0, start + field.size() - severity->words.size()));
    if (!place) continue;
    if (!severity->is_error) return std::nullopt;
    return at_place(*place, line.substr(colon + 1));
  }
  // GNU ld gives its errors no severity.
  if (const size_t start = line.find(": undefined reference to "); start != kNone) {
    return at_place(line.substr(0, start), line.substr(start + 1));
  }
  return std::nullopt;
}

std::optional<CompileError> next_error(LogLines& lines) {
  while (const auto line = lines.next()) {
    auto error = parse_error(*line);
    if (!error || error->message.empty()) continue;
    const auto starts_message = [&](std::string_view remark) { return error->message.starts_with(remark); };
    if (std::ranges::none_of(kClosingRemarks, starts_message)) return error;
  }
  return std::nullopt;
}

std::optional<CompileError> next_plain_line(LogLines& lines) {
  const auto line = lines.next();
  return line ? std::optional(at_place("", *line)) : std::nullopt;
}

std::vector<CompileError> first_distinct(std::string_view log, size_t limit,
                                         std::optional<CompileError> (*next)(LogLines&)) {
  std::vector<CompileError> errors;
  std::unordered_set<std::string> messages;
  for (LogLines lines(log); errors.size() < limit;) {
    auto error = next(lines);
    if (!error) break;
    if (messages.insert(error->message).second) errors.push_back(std::move(*error));
  }
  return errors;
}

}  // namespace

std::vector<CompileError> first_errors(std::string_view log, size_t limit) {
  auto errors = first_distinct(log, limit, next_error);
  if (errors.empty()) errors = first_distinct(log, limit, next_plain_line);
  return errors;
}

size_t count_errors(std::string_view log) {
  size_t count = 0;
  for (LogLines lines(log); next_error(lines);) ++count;
  return count;
}

std::string to_string(const CompileError& error) {
  if (error.line == 0) return error.message;
  return (error.file.empty() ? "line " : error.file + ":") + std::to_string(error.line) + ": " + error.message;
}

}  // namespace cuvet::toolchain
