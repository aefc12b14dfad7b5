// The message that the driver printed for a failed device assertion.
#pragma once

#include <optional>
#include <string>

namespace cuvet::rules {

struct Assertion {
  std::string place;     // "kernels.cu:16"
  std::string function;  // as the compiler spells it: a bare name, or a whole signature
  std::string thread;    // "block: [1,0,0], thread: [0,0,0]"
  std::string condition;

  // Nothing if the line has another form.
  static std::optional<Assertion> parse(std::string_view line);

  // Whether the function is this kernel itself, and not one that a kernel calls.
  [[nodiscard]] bool names_kernel(std::string_view symbol) const;
};

}  // namespace cuvet::rules
