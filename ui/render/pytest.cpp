// What the pytest plug-in reads: each finding, and its share in every test or fixture, already worded. The
// plug-in ships with the command, so this form may change in any release.
#include <algorithm>

#include "ui/render/formats.h"
#include "ui/render/json.h"

namespace cuvet::render {

void write_pytest(const findings::Report& report, const Style& style, std::ostream& out) {
  Json json = {{"findings", Json::array()},
               {"summary", summary_text(report.summary)},
               {"hidden", report.hidden_in_tests},
               {"why_unchecked", why_unchecked(report.summary, style.demands)}};
  // Otherwise every later test would show as passed.
  if (std::ranges::any_of(report.summary.processes, &findings::ProcessSummary::has_stopped_recording))
    json["why_unchecked"] = "recording stopped before the tests did";
  for (const findings::Finding* finding : in_reading_order(report)) {
    if (finding->severity == findings::Severity::kNote && !style.with_notes) continue;
    // One that fails nothing is worded only once, since it may have occurred in thousands of tests.
    const bool fails = !style.never_fails && finding->severity >= style.least_failing;
    Json shares = Json::array();
    for (const findings::Finding& share : finding->by_test) {
      const std::string test = share.scopes.empty() ? "" : share.scopes.front().name;
      shares.push_back(Json::array({test, fails ? finding_text(share, report.summary) : ""}));
    }
    const std::string text = finding_text(*finding, report.summary);
    if (shares.empty()) shares.push_back(Json::array({"", text}));
    json["findings"].push_back({{"rule", finding->rule}, {"fails", fails}, {"text", text}, {"by_test", shares}});
  }
  out << json_text(json, 1) << '\n';
}

}  // namespace cuvet::render
