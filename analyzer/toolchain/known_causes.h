// Compile failures whose cause is known. They are listed in known_causes.json, whose form is described in
// docs/contributing/extending.md.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cuvet::toolchain {

struct KnownCause {
  std::string name, cause, fix;
};

// The first listed cause that matches a line of the log. The name of a driver's or NVRTC's result counts as a line.
std::optional<KnownCause> known_cause(std::string_view log);

}  // namespace cuvet::toolchain
