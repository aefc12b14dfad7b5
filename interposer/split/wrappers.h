// The table that generate_wrappers.py writes.
#pragma once

#include <span>
#include <string_view>

namespace cuvet::split {

struct Wrapper {
  std::string_view symbol;
  const void* function;
};

// The driver functions that are mapped, sorted by symbol.
std::span<const Wrapper> driver_wrappers();

}  // namespace cuvet::split
