#include "analyzer/findings/check.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <thread>

#include "analyzer/findings/compiler_runs.h"
#include "analyzer/findings/process_kernels.h"
#include "analyzer/findings/process_summary.h"
#include "analyzer/findings/timing.h"
#include "analyzer/findings/verdicts.h"
#include "analyzer/rules/rules.h"

namespace cuvet::findings {
namespace {

constexpr unsigned kMaxThreads = 16;

struct Checked {
  ProcessSummary summary;
  std::vector<Finding> findings;
  uint64_t nonce = 0;
  uint64_t forked_from = 0;
  uint32_t forked_from_stack = 0;
  bool is_compiler = false;
  std::exception_ptr failure;
};

class Progress {
 public:
  Progress(const trace::Trace& trace, const CheckSettings& settings) : report_(settings.progress) {
    std::error_code ignored;
    for (const trace::TraceSource& source : trace.processes)
      total_ += source.container ? source.size : std::filesystem::file_size(source.path, ignored);
  }

  void advance(uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    done_ += bytes;
    if (report_) report_(static_cast<double>(done_) / static_cast<double>(std::max(total_, done_)));
  }

 private:
  std::function<void(double)> report_;
  std::mutex mutex_;
  uint64_t total_ = 1;
  uint64_t done_ = 0;
};

Checked check_process(const trace::TraceSource& source, size_t index, symbols::ProgramFiles& files,
                      const CheckSettings& settings, Progress& progress) {
  trace::ProcessTrace trace(source);
  ProcessKernels kernels(trace, files);
  // A disabled rule still has to claim its calls, or they would come back as api-error. Those that claim none can rest.
  const auto is_skipped = [&](std::string_view rule) {
    return settings.disabled_rules.contains(rule) && !rules::find_rule(rule)->explains_calls;
  };
  const rules::Replayed replayed =
      rules::replay(trace, kernels, is_skipped, [&](uint64_t bytes) { progress.advance(bytes); });

  const trace::Definitions& definitions = trace.definitions();
  Checked checked{summarize(trace, files),
                  {},
                  definitions.number_property("nonce"),
                  definitions.number_property("forked_from"),
                  static_cast<uint32_t>(definitions.number_property("forked_from_stack"))};
  Places places(trace, index, files);
  checked.is_compiler = is_compiler(definitions);
  checked.summary.calls = replayed.calls;
  checked.summary.nanoseconds = replayed.run.end - replayed.run.start;
  for (const model::Site& site : replayed.unfinished) checked.summary.unfinished.push_back(places.of(site).place);
  for (const model::Site& site : replayed.polling) checked.summary.polling.push_back(places.of(site).place);
  checked.findings = judge(replayed.observations, checked.summary, places, kernels);
  std::erase_if(checked.findings,
                [&](const Finding& finding) { return settings.disabled_rules.contains(finding.rule); });
  add_timing(trace, checked.summary, checked.findings);
  return checked;
}

void add_parents(const trace::Trace& trace, symbols::ProgramFiles& files, std::vector<Checked>& processes) {
  for (Checked& child : processes) {
    if (child.forked_from == 0) continue;
    const auto parent = std::ranges::find(processes, child.forked_from, &Checked::nonce);
    for (Finding& finding : child.findings) {
      if (finding.rule != "use-after-fork" || parent == processes.end()) continue;
      const auto index = static_cast<size_t>(parent - processes.begin());
      const trace::ProcessTrace parent_trace(trace.processes[index]);
      Place place = Places(parent_trace, index, files).of_stack(child.forked_from_stack, trace::Route::kLinked).place;
      place.call = {.function = "cuInit",
                    .called_as = place.call.called_as,
                    .result = "CUDA_SUCCESS",
                    .process = index,
                    .pid = parent_trace.pid()};
      finding.related.push_back(
          {"the parent, process " + std::to_string(parent_trace.pid()), "CUDA initialised", std::move(place)});
    }
  }
}

}  // namespace

std::string_view name_of(Severity severity) {
  return severity == Severity::kError ? "error" : severity == Severity::kWarning ? "warning" : "note";
}

void Report::recount() {
  const auto count = [&](Severity severity) {
    return static_cast<uint64_t>(std::ranges::count(findings, severity, &Finding::severity));
  };
  summary.errors = count(Severity::kError);
  summary.warnings = count(Severity::kWarning);
  summary.notes = count(Severity::kNote);
}

Report check(const trace::Trace& trace, symbols::ProgramFiles& files, const CheckSettings& settings) {
  std::vector<Checked> processes(trace.processes.size());
  Progress progress(trace, settings);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < processes.size(); index = next++) {
      try {
        processes[index] = check_process(trace.processes[index], index, files, settings, progress);
      } catch (...) {
        processes[index].failure = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min<size_t>({processes.size(), std::thread::hardware_concurrency(), kMaxThreads}))
      helpers.emplace_back(work);
    work();
  }
  for (const Checked& process : processes) {
    if (process.failure) std::rethrow_exception(process.failure);
  }
  add_parents(trace, files, processes);

  Report report;
  CompilerRuns compilers;
  for (Checked& process : processes) {
    const size_t index = report.summary.processes.size();
    if (process.is_compiler) compilers.add(trace.processes[index], index);
    std::ranges::move(process.findings, std::back_inserter(report.findings));
    report.summary.calls += process.summary.calls;
    report.summary.is_complete = report.summary.is_complete && process.summary.is_complete;
    report.summary.processes.push_back(std::move(process.summary));
  }
  compilers.settle(report, files);
  for (const std::string& path : files.stale_modules()) {
    report.summary.remarks.push_back("no symbols for " + path + ": it has changed or gone since the run");
  }
  if (settings.sift) settings.sift(report.findings);
  report.findings = group(std::move(report.findings), settings.leaks);
  describe_timing(report);
  report.recount();
  return report;
}

}  // namespace cuvet::findings
