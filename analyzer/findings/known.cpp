#include "analyzer/findings/known.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace cuvet::findings {

extern const std::string_view kKnownJson;

namespace {

Party party_named(const std::string& name) {
  static const std::map<std::string, Party> kParties = {{"system", Party::kSystem},       {"runtime", Party::kRuntime},
                                                        {"conduit", Party::kConduit},     {"nvidia", Party::kNvidia},
                                                        {"framework", Party::kFramework}, {"package", Party::kPackage}};
  return kParties.at(name);
}

Known parse() {
  const auto data = nlohmann::json::parse(kKnownJson);
  const auto list = [](const nlohmann::json& entry, const char* key) { return entry.value(key, Patterns{}); };
  const auto& layers = data.at("layers");
  Known known{{layers.at("folders"), layers.at("paths"), layers.at("functions")}};
  for (const auto& owner : data.at("owners")) {
    known.owners.push_back({owner.at("name"), party_named(owner.at("party")), list(owner, "paths"),
                            list(owner, "functions"), list(owner, "launchers")});
  }
  for (const auto& entry : data.at("intended")) {
    known.intended.push_back({entry.at("owners"), entry.at("rules"), list(entry, "calls"), list(entry, "results"),
                              list(entry, "frames"), list(entry, "related_frames"), entry.at("reason")});
  }
  for (const auto& kernel : data.at("kernels"))
    known.kernels.push_back({kernel.at("name"), kernel.at("parameter"), kernel.at("outputs")});
  return known;
}

}  // namespace

bool matches(std::string_view pattern, std::string_view text) {
  size_t at = 0;
  size_t star = std::string_view::npos;
  size_t star_text = 0;
  for (size_t next = 0; next < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = at++, star_text = next;
    } else if (at < pattern.size() && (pattern[at] == '?' || pattern[at] == text[next])) {
      ++at, ++next;
    } else if (star != std::string_view::npos) {
      at = star + 1, next = ++star_text;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

bool matches_any(const Patterns& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches(pattern, text); });
}

std::string glob_of(std::string_view pattern) {
  const bool starts = pattern.starts_with('^');
  pattern.remove_prefix(starts ? 1 : 0);
  const bool ends = pattern.ends_with('$');
  pattern.remove_suffix(ends ? 1 : 0);
  return (starts ? "" : "*") + std::string(pattern) + (ends ? "" : "*");
}

bool has_name(const Frame& frame, std::string_view glob) {
  return std::ranges::any_of(std::initializer_list{&frame.function, &frame.symbol, &frame.file, &frame.module},
                             [&](const std::string* name) { return !name->empty() && matches(glob, *name); });
}

const Known& known() {
  static const Known kKnown = parse();
  return kKnown;
}

}  // namespace cuvet::findings
