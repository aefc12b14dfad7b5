#include "analyzer/profile/kernel_label.h"

#include <cctype>
#include <utility>

#include "analyzer/kernels/demangle.h"
#include "analyzer/kernels/signature.h"

namespace cuvet::profile {
namespace {

constexpr std::string_view kFolded = "<...>";
constexpr std::string_view kLambdaCall = "operator()";
constexpr std::string_view kLambdaEnd = " const::";
constexpr size_t kLongestGist = 72;

// The arguments that `text` begins with, without namespaces and what stands in parentheses or braces. Of a lambda
// that leaves the function that it is in.
std::string gist_of(std::string_view text) {
  std::string gist;
  size_t angles = 0;
  size_t hidden = 0;
  size_t word = 0;  // the length of the name that was just copied
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const size_t before = std::exchange(word, 0);
    if (c == '(' || c == '{') ++hidden;
    if (hidden != 0) {
      if (c == ')' || c == '}') --hidden;
    } else if (c == ':') {
      gist.resize(gist.size() - before);
    } else if (text.substr(at).starts_with(kLambdaCall)) {
      at += kLambdaCall.size() - 1;
    } else if (text.substr(at).starts_with(kLambdaEnd)) {
      at += kLambdaEnd.size() - 1;
    } else if (c == ',' && gist.size() >= kLongestGist) {
      return gist + ", ...>";
    } else if (!text.substr(at).starts_with(" >")) {
      gist += c;
      if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$') word = before + 1;
      if (c == '<') ++angles;
      if (c == '>' && --angles == 0) break;
    }
  }
  return gist;
}

}  // namespace

std::string kernel_label(std::string_view symbol) {
  if (symbol.empty()) return "(unknown kernel)";
  std::string name = kernels::short_name(symbol);
  const std::string whole = kernels::demangle(symbol).value_or("");
  if (!name.ends_with(kFolded)) return name;
  const size_t stem = name.size() - kFolded.size();
  const size_t start = whole.find(name.substr(0, stem + 1));
  return start == std::string::npos ? name
                                    : name.substr(0, stem) + gist_of(std::string_view(whole).substr(start + stem));
}

}  // namespace cuvet::profile
