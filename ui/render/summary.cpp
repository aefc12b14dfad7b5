#include "ui/render/summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "ui/render/names.h"

namespace cuvet::render {
namespace {

using accesses::Coverage;
using findings::ProcessSummary;
using rules::counted;

constexpr size_t kMaxNamedKernels = 3;
constexpr size_t kMaxKernelNameBytes = 80;
constexpr size_t kMaxProcessesWithHoldings = 4;

std::string launches_text(uint64_t count) { return text::with_commas(count) + (count == 1 ? " launch" : " launches"); }

std::string kernels_text(std::span<const Coverage::Gap* const> gaps) {
  std::string names;
  for (const Coverage::Gap* gap : gaps.first(std::min(gaps.size(), kMaxNamedKernels))) {
    const std::string_view name = text::first_bytes(gap->kernel, kMaxKernelNameBytes);
    names += fmt::format("{}`{}{}`", names.empty() ? "" : ", ", name, name.size() < gap->kernel.size() ? "..." : "");
  }
  if (gaps.size() > kMaxNamedKernels) names += " and " + counted(gaps.size() - kMaxNamedKernels, "other kernel");
  return names;
}

}  // namespace

std::string coverage_text(const Coverage& coverage) {
  if (coverage.launches == 0) return {};
  return fmt::format("{}, {} not checked", launches_text(coverage.launches), text::with_commas(coverage.unchecked()));
}

std::vector<std::string> coverage_remarks(const Coverage& coverage) {
  std::map<accesses::Unchecked, std::vector<const Coverage::Gap*>> by_reason;
  for (const Coverage::Gap& gap : coverage.gaps) by_reason[gap.reason].push_back(&gap);
  std::vector<std::string> remarks;
  for (const auto& [reason, gaps] : by_reason) {
    uint64_t count = 0;
    for (const Coverage::Gap* gap : gaps) count += gap->count;
    const accesses::UncheckedWords words = words_for(reason);
    remarks.push_back(fmt::format("not checked: {} of {}, since {}{}{}", launches_text(count), kernels_text(gaps),
                                  words.reason, words.cure.empty() ? "" : "; to check more, ", words.cure));
  }
  return remarks;
}

std::vector<std::string> held_remarks(const findings::Summary& summary) {
  std::vector<const ProcessSummary*> holding;
  for (const ProcessSummary& process : summary.processes) {
    if (process.held.blocks != 0) holding.push_back(&process);
  }
  std::ranges::stable_sort(holding, std::greater(), [](const ProcessSummary* each) { return each->held.bytes; });
  std::vector<std::string> remarks;
  for (const ProcessSummary* process : std::span(holding).first(std::min(holding.size(), kMaxProcessesWithHoldings))) {
    remarks.push_back(fmt::format("{} held {} in {} when it ended:", process_name(*process),
                                  rules::size_text(process->held.bytes), counted(process->held.blocks, "block")));
    for (const findings::Holdings::Holder& holder : process->held.holders) {
      const findings::Frame* frame = holder.place.frame();
      remarks.push_back(fmt::format(
          "  {} in {}, from {}", rules::size_text(holder.bytes), holder.first.counted(holder.blocks),
          frame != nullptr ? position_of(*frame) + " in " + function_of(*frame) : call_name(holder.place.call)));
    }
  }
  if (holding.size() > kMaxProcessesWithHoldings) {
    remarks.push_back(fmt::format("{} held no more; --format json lists all",
                                  counted(holding.size() - kMaxProcessesWithHoldings, "other process")));
  }
  return remarks;
}

std::vector<std::string> remarks_of(const findings::Summary& summary) {
  std::map<std::string, std::vector<size_t>> by_text;
  for (size_t index = 0; index < summary.processes.size(); ++index) {
    for (const std::string& remark : summary.processes[index].remarks) by_text[remark].push_back(index);
  }
  std::vector<std::string> remarks;
  remarks.reserve(by_text.size());
  for (const auto& [remark, processes] : by_text) {
    remarks.push_back(
        summary.processes.size() == 1 ? remark : fmt::format("{} [{}]", remark, processes_name(summary, processes)));
  }
  for (const auto& more : {held_remarks(summary), summary.remarks, coverage_remarks(summary.coverage)})
    remarks.insert(remarks.end(), more.begin(), more.end());
  return remarks;
}

std::string devices_text(const ProcessSummary& process) {
  if (process.split_parts == 0) return process.is_simulated ? " on the simulated driver" : "";
  return fmt::format(" on a {}GPU split in {}", process.is_simulated ? "simulated " : "", process.split_parts);
}

std::string summary_line(const findings::Summary& summary) {
  std::string devices;
  for (const ProcessSummary& process : summary.processes) {
    if (devices.empty() || process.is_simulated) devices = devices_text(process);
  }
  const std::string coverage = coverage_text(summary.coverage);
  return fmt::format("{}, {}, {}{}. {} call{} in {}{}, trace {}.{}", counted(summary.errors, "error"),
                     counted(summary.warnings, "warning"), counted(summary.notes, "note"),
                     summary.suppressed == 0 ? "" : fmt::format(", {} suppressed", summary.suppressed),
                     text::with_commas(summary.calls), summary.calls == 1 ? "" : "s",
                     counted(summary.processes.size(), "process"), devices,
                     summary.is_complete ? "complete" : "incomplete", coverage.empty() ? "" : " " + coverage + ".");
}

}  // namespace cuvet::render
