#include "ui/render/formats.h"

#include <algorithm>

namespace cuvet::render {

std::span<const Format> formats() {
  static const std::vector<Format> kFormats = {{"text", write_text},
                                               {"json", write_json},
                                               {"sarif", write_sarif},
                                               {"junit", write_junit},
                                               {"pytest", write_pytest}};
  return kFormats;
}

const Format* find_format(std::string_view name) {
  const auto found = std::ranges::find(formats(), name, &Format::name);
  return found == formats().end() ? nullptr : &*found;
}

std::vector<const findings::Finding*> in_reading_order(const findings::Report& report) {
  std::vector<const findings::Finding*> ordered;
  ordered.reserve(report.findings.size());
  for (const findings::Finding& finding : report.findings) ordered.push_back(&finding);
  // Notes are shown only on request, so they may follow.
  std::ranges::stable_sort(ordered, {}, [](const findings::Finding* each) {
    return std::pair(each->severity == findings::Severity::kNote, each->is_minor());
  });
  return ordered;
}

std::string_view why_unchecked(const findings::Summary& summary, Demands demands) {
  if (std::ranges::any_of(summary.processes, &findings::ProcessSummary::needs_gpu)) return "the program needs a GPU";
  if (summary.calls == 0 && !demands.allows_no_calls) return "no CUDA call was recorded";
  return demands.requires_complete && !summary.is_complete ? "the trace is incomplete" : "";
}

}  // namespace cuvet::render
