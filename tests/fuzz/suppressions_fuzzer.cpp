// The input is a suppressions file. It also serves as the names in a finding, which what is generated for it must hide.
#include <cstdlib>

#include "analyzer/findings/callers.h"
#include "analyzer/findings/suppressions.h"
#include "analyzer/text/encodings.h"
#include "trace/reader/error.h"
#include "ui/cli/rule_names.h"

namespace cuvet::findings {
namespace {

Candidate candidate_in(std::string_view function, std::string_view file) {
  const auto frame = [&](std::string name) {
    return std::make_shared<const Frame>(
        Frame{.function = std::move(name), .file = std::string(file), .module = "/bin/program"});
  };
  return {.claim = {.rule = "double-free"},
          .place = {.stack = Stack({frame(std::string(function)), frame(std::string(file))}),
                    .location = 0,
                    .inner_location = 0},
          .count = {1, 1}};
}

Finding finding_of(Candidate candidate, std::string_view message) {
  Finding finding{.rule = std::string(candidate.claim.rule), .message = std::string(message), .place = candidate.place};
  for (const Way& way : ways_of({&candidate})) finding.callers.push_back(way.path);
  return finding;
}

bool hides(std::string_view bytes, Candidate candidate) {
  Suppressions suppressions;
  suppressions.add(text::plain_text(bytes), "input", cli::rule_named);
  const std::span candidates(&candidate, 1);
  suppressions.apply(candidates);
  Summary summary;
  suppressions.account(candidates, fold(candidates), summary);
  const bool is_hidden = candidate.filter == Filter::kSuppressed;
  if (summary.suppressed != (is_hidden ? 1 : 0)) std::abort();
  return is_hidden;
}

}  // namespace
}  // namespace cuvet::findings

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cuvet::findings;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Candidate odd = candidate_in(text.substr(0, size / 2), text.substr(size / 2));
  if (!hides(suppressions_for({{finding_of(odd, text)}}), odd)) std::abort();
  try {
    hides(text, candidate_in("load_model(int)", "/src/model.cpp"));
  } catch (const cuvet::trace::Error& error) {
    if (!std::string_view(error.what()).starts_with("input:")) std::abort();
  }
  return 0;
}
