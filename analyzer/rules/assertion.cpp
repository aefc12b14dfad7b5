#include "analyzer/rules/assertion.h"

#include "analyzer/kernels/signature.h"

namespace cuvet::rules {
namespace {

// "gather" for "void at::native::(anonymous namespace)::gather<float>(float *) [with T = float]".
std::string bare_function_name(std::string_view signature) {
  constexpr std::string_view kNameless = "(anonymous namespace)";
  std::string name;
  int depth = 0;
  for (size_t at = 0; at < signature.size(); ++at) {
    const char c = signature[at];
    if (signature.substr(at).starts_with(kNameless)) {
      at += kNameless.size() - 1;
    } else if (c == '<' || c == '>') {
      depth += c == '<' ? 1 : -1;
    } else if (depth == 0) {
      if (c == '(') break;
      c == ' ' || c == ':' ? name.clear() : name.push_back(c);
    }
  }
  return name;
}

}  // namespace

std::optional<Assertion> Assertion::parse(std::string_view line) {
  constexpr std::string_view kOpening = " Assertion `";
  const size_t function = line.find(": ");
  const size_t thread = line.find(": block: [");
  const size_t opening = line.find(kOpening, thread);
  if (opening == std::string_view::npos || function >= thread) return std::nullopt;
  const std::string_view rest = line.substr(opening + kOpening.size());
  return Assertion{std::string(line.substr(0, function)), std::string(line.substr(function + 2, thread - function - 2)),
                   std::string(line.substr(thread + 2, opening - thread - 2)),
                   std::string(rest.substr(0, rest.rfind("` failed")))};
}

bool Assertion::names_kernel(std::string_view symbol) const {
  const std::string name = bare_function_name(function);
  // Every lambda has that name.
  return !name.empty() && name != "operator" && name == bare_function_name(kernels::short_name(symbol));
}

}  // namespace cuvet::rules
