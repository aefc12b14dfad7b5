// The list of rules, and the options that they take.
#pragma once

#include <memory>
#include <set>
#include <span>

#include "analyzer/rules/facts.h"

namespace cuvet::rules {

class Rule;
struct Setting;

enum class Leaks : uint8_t { kAll, kRepeated, kNone };

struct Options {
  Leaks leaks = Leaks::kAll;
  std::set<std::string, std::less<>> disabled;
};

struct RuleInfo {
  std::string_view name;
  Severity severity;  // the usual one, which its observations start with
  std::string_view summary;
  std::unique_ptr<Rule> (*make)(const Setting&);
  // Other rules rely on it to account for failed calls, so it runs even when it is disabled.
  bool explains_calls = true;
};

// In the order in which they see each step: the more specific first.
std::span<const RuleInfo> all_rules();
const RuleInfo* find_rule(std::string_view name);

}  // namespace cuvet::rules
