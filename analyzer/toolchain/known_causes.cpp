#include "analyzer/toolchain/known_causes.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "analyzer/text/strings.h"
#include "analyzer/toolchain/log_lines.h"

namespace cuvet::toolchain {

extern const std::string_view kKnownCausesJson;

namespace {

// A pattern is a list of texts. It matches a line that contains all of them.
using Pattern = std::vector<std::string>;

struct Entry {
  KnownCause known;
  std::vector<Pattern> patterns;

  bool matches(std::string_view line) const {
    return std::ranges::any_of(patterns, [&](const Pattern& pattern) {
      return std::ranges::all_of(pattern, [&](const std::string& piece) { return text::contains(line, piece); });
    });
  }
};

std::vector<Entry> read_entries() {
  std::vector<Entry> entries;
  for (const auto& entry : nlohmann::json::parse(kKnownCausesJson)) {
    entries.push_back({{entry.at("name"), entry.at("cause"), entry.at("fix")}, entry.at("patterns")});
  }
  return entries;
}

}  // namespace

std::optional<KnownCause> known_cause(std::string_view log) {
  static const std::vector<Entry> entries = read_entries();
  auto best = entries.end();
  LogLines lines(log);
  while (const auto line = lines.next()) {
    if (text::contains(*line, ": warning") || text::contains(*line, ": note:")) continue;
    best = std::find_if(entries.begin(), best, [&](const Entry& entry) { return entry.matches(*line); });
  }
  return best == entries.end() ? std::nullopt : std::optional(best->known);
}

}  // namespace cuvet::toolchain
