#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "analyzer/text/strings.h"

namespace cuvet::toolchain {

struct Version {
  int major = 0, minor = 0;

  auto operator<=>(const Version&) const = default;
  std::string text() const { return std::to_string(major) + "." + std::to_string(minor); }

  // Reads "12.4" at the start of the text.
  static std::optional<Version> parse(std::string_view text) {
    const auto major = text::leading_number(text);
    const auto minor = text::leading_number(text::after(text, "."));
    return major && minor ? std::optional(Version{*major, *minor}) : std::nullopt;
  }
};

}  // namespace cuvet::toolchain
