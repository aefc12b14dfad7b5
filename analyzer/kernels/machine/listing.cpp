#include "analyzer/kernels/machine/listing.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "analyzer/kernels/problem.h"

namespace cuvet::kernels::machine {
namespace {

using TermKind = Term::Kind;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Takes the text up to the first of the separators, and drops that separator.
std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view part = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

bool drop_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<uint64_t> digits(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<uint64_t> integer_in(std::string_view text) {
  const bool is_negative = drop_prefix(text, "-");
  const auto value = drop_prefix(text, "0x") ? digits(text, 16) : std::nullopt;
  return value && is_negative ? 0 - *value : value;
}

std::optional<uint32_t> register_in(std::string_view name) {
  const bool is_uniform = drop_prefix(name, "U");
  const bool is_predicate = drop_prefix(name, "P");
  if (!is_predicate && !drop_prefix(name, "R")) return std::nullopt;
  const uint32_t last = is_predicate ? kTrue : kZero;
  const auto number = name == (is_predicate ? "T" : "Z") ? last : digits(name, 10);
  if (!number || *number > last) return std::nullopt;
  if (is_predicate) return *number + (is_uniform ? kFirstUniformPredicate : kFirstPredicate);
  return *number + (is_uniform ? kFirstUniform : 0);
}

// Reads a sum such as `R2.64+UR4+-0x10`.
bool read_brackets(std::string_view sum, Term& term) {
  while (!sum.empty()) {
    std::string_view part = take_until(sum, "+");
    if (const auto offset = integer_in(part)) {
      term.value += *offset;
      continue;
    }
    const auto number = register_in(take_until(part, "."));
    if (!number || *number >= kFirstPredicate) return false;
    if (*number >= kFirstUniform) term.uniform = number;
    if (*number < kFirstUniform) term.number = *number, term.suffix = part;
  }
  return true;
}

Term read_term(std::string_view text) {
  Term term{.text = text};
  if (const auto value = integer_in(text)) return {.kind = TermKind::kInteger, .value = *value, .text = text};
  if (text.find_first_of("-~!") == 0) term.sign = text[0], text.remove_prefix(1);
  // Floating-point instructions take absolute values.
  if (drop_prefix(text, "|")) text = take_until(text, "|"), term.sign = '|';
  if (const size_t open = text.rfind('['); open != std::string_view::npos) {
    std::string_view inside = text.substr(open + 1);
    if (!read_brackets(take_until(inside, "]"), term)) return term;
    if (drop_prefix(text, "c[")) {
      const auto bank = integer_in(take_until(text, "]"));
      if (bank) term.kind = TermKind::kConstant, term.bank = *bank;
    } else if (open == 0 || (text.starts_with("desc[") && open > 4)) {
      term.kind = TermKind::kMemory;
    }
    return term;
  }
  const auto number = register_in(take_until(text, "."));
  if (!number) return term;
  term.kind = *number >= kFirstPredicate ? TermKind::kPredicate : TermKind::kRegister;
  term.number = *number;
  while (!text.empty()) {
    if (const std::string_view suffix = take_until(text, "."); suffix != "reuse") term.suffix = suffix;
  }
  return term;
}

std::optional<uint64_t> address_on(std::string_view line) {
  line = trimmed(line);
  if (!drop_prefix(line, "/*") || line.find("*/") == std::string_view::npos) return std::nullopt;
  return digits(line.substr(0, line.find("*/")), 16);
}

Line read_line(std::string_view text) {
  text.remove_prefix(text.find("*/") + 2);
  require(text.find(';') != std::string_view::npos, Reason::kDisassemblerFailed);
  text = trimmed(text.substr(0, std::min(text.find(';'), text.find("(*"))));
  Line line;
  if (drop_prefix(text, "@")) {
    line.guard = read_term(take_until(text, " "));
    require(line.guard->is(TermKind::kPredicate));
    text = trimmed(text);
  }
  std::string_view name = take_until(text, " ");
  line.opcode = take_until(name, ".");
  while (!name.empty()) line.modifiers.push_back(take_until(name, "."));
  while (!text.empty()) {
    // Some versions print a space between a constant's two pairs of brackets.
    size_t end = text.find_first_of(", ");
    if (end != std::string_view::npos && text.substr(end).starts_with(" [")) end = text.find(',', end);
    if (end != 0) line.terms.push_back(read_term(text.substr(0, end)));
    text = trimmed(text.substr(std::min(text.size() - 1, end) + 1));
  }
  return line;
}

}  // namespace

bool is_listed(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    if (take_until(list, " ") == word) return true;
  }
  return false;
}

bool Line::has(std::string_view modifier) const { return std::ranges::find(modifiers, modifier) != modifiers.end(); }

bool Line::has_only(std::string_view allowed) const {
  return std::ranges::all_of(modifiers, [&](std::string_view modifier) { return is_listed(modifier, allowed); });
}

std::string_view take_listing(std::string_view& listing, uint64_t end) {
  size_t length = 0;
  while (length < listing.size()) {
    const size_t next = std::min(listing.find('\n', length), listing.size() - 1) + 1;
    if (address_on(listing.substr(length, next - length)).value_or(0) >= end) break;
    length = next;
  }
  return std::exchange(listing, listing.substr(length)).substr(0, length);
}

std::vector<Line> read_listing(std::string_view listing, uint64_t start, size_t count) {
  std::vector<Line> lines;
  while (!listing.empty()) {
    const std::string_view text = take_until(listing, "\n");
    const auto address = address_on(text);
    if (!address) continue;
    require(*address == start + lines.size() * kInstructionBytes, Reason::kDisassemblerFailed);
    lines.push_back(read_line(text));
  }
  require(count != 0 && lines.size() == count, Reason::kDisassemblerFailed);
  return lines;
}

}  // namespace cuvet::kernels::machine
