#pragma once

#include <string>
#include <string_view>

namespace cuvet::cli {

// Converts a name to lower case, replaces underscores with hyphens, and removes blanks.
std::string in_rule_spelling(std::string_view written);

// Finds the rule that a user typed, ignoring case, underscores and surrounding spaces.
// Throws trace::Error with the nearest name if there is none.
std::string_view rule_named(std::string_view written);

}  // namespace cuvet::cli
