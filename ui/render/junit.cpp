// JUnit XML, for the test pages of CI services: a test case for each finding, and one for the recording itself.
#include <fmt/core.h>

#include "analyzer/findings/stable_name.h"
#include "analyzer/text/escape.h"
#include "ui/render/formats.h"
#include "ui/render/source_root.h"

namespace cuvet::render {
namespace {

using namespace findings;

// For text that is already printable, and so holds nothing that XML forbids.
std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text)
    out += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '"' ? "&quot;" : std::string(1, c);
  return out;
}

std::string attribute(std::string_view text) { return escaped(text::printable(text)); }

// Services follow a test by its name from run to run, so the name holds no line, address or count.
std::string test_name(const Finding& finding, const SourceRoot& root) {
  const Frame* frame = finding.place.frame();
  const std::string file = frame == nullptr || frame->file.empty() ? "" : " of " + root.relative(frame->file).string();
  const std::string where = frame == nullptr          ? finding.place.call.function
                            : frame->function.empty() ? frame->module.substr(frame->module.rfind('/') + 1)
                                                      : stable_name(*frame);
  return fmt::format("{} in {}{} [{}]", finding.rule, where, file, finding.fingerprint);
}

std::string test_case(std::string_view group, std::string_view name, std::string_view body) {
  return fmt::format("  <testcase classname=\"cuvet.{}\" name=\"{}\" time=\"0\">\n   {}\n  </testcase>\n", group,
                     attribute(name), body);
}

}  // namespace

void write_junit(const Report& report, const Style& style, std::ostream& out) {
  const SourceRoot root(style.source_root, report);
  const std::string summary = summary_text(report.summary);
  const std::string_view error = why_unchecked(report.summary, style.demands);
  std::string cases =
      test_case("trace", "recording",
                error.empty() ? fmt::format("<system-out>{}</system-out>", escaped(summary))
                              : fmt::format("<error message=\"{}\">{}</error>", error, escaped(summary)));
  size_t tests = 1;
  size_t failures = 0;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::kNote && !style.with_notes) continue;
    const std::string text = escaped(finding_text(finding, report.summary));
    const bool fails = finding.severity >= style.least_failing;
    ++tests;
    failures += fails ? 1 : 0;
    cases += test_case(finding.rule, test_name(finding, root),
                       fails ? fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", finding.rule,
                                           attribute(finding.message), text)
                             : fmt::format("<system-out>{}</system-out>", text));
  }
  const std::string counts = fmt::format(R"(name="cuvet" tests="{}" failures="{}" errors="{}" time="0")", tests,
                                         failures, error.empty() ? 0 : 1);
  out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      << fmt::format("<testsuites {0}>\n <testsuite {0} skipped=\"0\">\n{1} </testsuite>\n</testsuites>\n", counts,
                     cases);
}

}  // namespace cuvet::render
