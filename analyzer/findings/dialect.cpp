#include "analyzer/findings/dialect.h"

#include <algorithm>
#include <array>

namespace cuvet::findings {
namespace {

// Every PyTorch operation passes through a function such as at::_ops::mul__Tensor::call, in which an underscore joins
// the operation's name to that of its overload.
std::string pytorch_operation(std::string_view function) {
  constexpr std::string_view kPrefix = "at::_ops::";
  constexpr std::array<std::string_view, 10> kLowerCaseOverloads = {"dim",  "out",   "device", "dtype", "int",
                                                                    "self", "other", "input",  "names", "memory"};
  if (!function.starts_with(kPrefix)) return {};
  function.remove_prefix(kPrefix.size());
  const std::string_view name = function.substr(0, function.find(':'));
  for (size_t at = name.find('_', 1); at != name.npos && at + 1 < name.size(); at = name.find('_', at + 1)) {
    const std::string_view word = name.substr(at + 1, name.find('_', at + 1) - at - 1);
    const bool is_in_place = name[at - 1] == '_' && at > 1;
    if (is_in_place || (!word.empty() && word[0] >= 'A' && word[0] <= 'Z') ||
        std::ranges::count(kLowerCaseOverloads, word) != 0)
      return std::string(name.substr(0, at));
  }
  return std::string(name);
}

}  // namespace

void find_dialect(const Stack& frames, rules::Caller& caller) {
  using rules::Dialect;
  caller.dialect = caller.is_through_runtime ? Dialect::kRuntime : Dialect::kDriver;
  // The outermost frame below the user's own is the one that the user called.
  for (const auto& frame : frames) {
    if (frame->party == Party::kUser) break;
    if (frame->owner == "PyTorch") caller.dialect = Dialect::kPyTorch;
    if (frame->owner == "CuPy") caller.dialect = Dialect::kCuPy;
    if (std::string operation = pytorch_operation(frame->function); !operation.empty())
      caller.operation = std::move(operation);
  }
}

}  // namespace cuvet::findings
