// The input is a suppressions file. It also serves as the names in a finding, which what is generated for it must hide.
#include <cstdlib>

#include "analyzer/findings/suppressions.h"
#include "analyzer/text/encodings.h"
#include "trace/reader/error.h"
#include "ui/cli/rule_names.h"

namespace cuvet::findings {
namespace {

Finding finding_in(std::string_view function, std::string_view file) {
  Finding finding{.rule = "double-free", .message = std::string(function), .count = 1};
  finding.place.stack = {{.function = std::string(function), .file = std::string(file), .module = "/bin/program"}};
  finding.place.location = 0;
  return finding;
}

bool hides(std::string_view bytes, const Finding& finding) {
  Suppressions suppressions;
  suppressions.add(text::plain_text(bytes), "input", cli::rule_named);
  std::vector<Finding> findings = {finding};
  suppressions.sift(findings, Leaks::kAll);
  Summary summary;
  suppressions.account(summary);
  if (summary.suppressed != (findings.empty() ? 1 : 0)) std::abort();
  return findings.empty();
}

}  // namespace
}  // namespace cuvet::findings

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cuvet::findings;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Finding odd = finding_in(text.substr(0, size / 2), text.substr(size / 2));
  if (!hides(suppressions_for({{odd}}), odd)) std::abort();
  try {
    hides(text, finding_in("load_model(int)", "/src/model.cpp"));
  } catch (const cuvet::trace::Error& error) {
    if (!std::string_view(error.what()).starts_with("input:")) std::abort();
  }
  return 0;
}
