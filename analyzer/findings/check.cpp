#include "analyzer/findings/check.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "analyzer/findings/process_check.h"
#include "analyzer/findings/ranks.h"
#include "analyzer/findings/wording.h"
#include "analyzer/symbols/in_parallel.h"

namespace cuvet::findings {
namespace {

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

std::vector<CheckedProcess> check_processes(const trace::Trace& trace, symbols::ProgramFiles& files,
                                            const CheckSettings& settings, const Libraries& libraries) {
  std::vector<CheckedProcess> processes(trace.processes.size());
  Progress progress(trace, settings);
  symbols::in_parallel(processes.size(), [&](size_t index) {
    ProcessCheck check(trace.processes[index], files, settings.rules);
    uint64_t reported = 0;
    check.read_all([&](uint64_t bytes) { progress.advance(bytes - std::exchange(reported, bytes)); });
    processes[index] = check.finish(index, libraries);
  });
  return processes;
}

Place init_in_parent(const trace::TraceSource& source, size_t index, uint32_t stack, symbols::ProgramFiles& files) {
  const trace::ProcessTrace parent(source);
  Place place = Places(parent, index, files).of_stack(stack, trace::Route::kLinked).place;
  place.call = {.function = "cuInit",
                .called_as = place.call.called_as,
                .result = "CUDA_SUCCESS",
                .process = index,
                .pid = parent.pid()};
  return place;
}

// A rule can refer to a call of the parent process, whose trace it does not see.
void add_parents_calls(const trace::Trace& trace, symbols::ProgramFiles& files,
                       std::vector<CheckedProcess>& processes) {
  for (CheckedProcess& child : processes) {
    if (child.forked_from == 0) continue;
    const auto parent = std::ranges::find(processes, child.forked_from, &CheckedProcess::nonce);
    const auto index = static_cast<size_t>(parent - processes.begin());
    for (Candidate& candidate : child.candidates) {
      const auto related = std::ranges::find(candidate.related, rules::Role::kParentsInit, &RelatedPlace::role);
      if (related == candidate.related.end()) continue;
      // During a live check, the parent's trace may have been deleted since it was read.
      std::error_code ignored;
      if (parent == processes.end() ||
          (!trace.is_packed && !std::filesystem::exists(trace.processes[index].path, ignored))) {
        candidate.related.erase(related);
        continue;
      }
      related->place = init_in_parent(trace.processes[index], index, child.forked_from_stack, files);
      related->about += ", process " + std::to_string(related->place.call.pid);
    }
  }
}

void regrade(std::vector<CheckedProcess>& processes, const rules::Options& options) {
  std::vector<rules::CompilerRun> runs;
  for (const CheckedProcess& process : processes) {
    if (process.compiler_run) runs.push_back(*process.compiler_run);
  }
  for (CheckedProcess& process : processes) {
    for (Candidate& candidate : process.candidates) {
      candidate.claim.facts.regrade(candidate.claim.severity, runs);
      if (options.disabled.contains(candidate.claim.rule)) candidate.filter = Filter::kDisabled;
    }
  }
}

// A compiler counts as a call only if it gives an error, so that a run which only built does not look checked.
uint64_t calls_that_count(const CheckedProcess& process) {
  const bool has_error = std::ranges::any_of(process.candidates, [](const Candidate& each) {
    return each.claim.severity == Severity::kError && each.filter == Filter::kNone;
  });
  return process.compiler_run && !has_error ? 0 : process.summary.calls;
}

// Moves the processes into the summary, and returns the candidates of all.
std::vector<Candidate> gather(std::vector<CheckedProcess> processes, Summary& summary) {
  std::vector<Candidate> candidates;
  for (CheckedProcess& process : processes) {
    summary.calls += calls_that_count(process);
    summary.is_complete = summary.is_complete && process.summary.is_complete;
    summary.coverage.add(process.coverage);
    summary.processes.push_back(std::move(process.summary));
    for (Candidate& candidate : process.candidates) {
      for (size_t& cause : candidate.causes) cause += candidates.size();
    }
    if (candidates.empty()) {
      candidates = std::move(process.candidates);
    } else {
      std::ranges::move(process.candidates, std::back_inserter(candidates));
    }
  }
  return candidates;
}

}  // namespace

std::string_view name_of(Severity severity) {
  return severity == Severity::kError ? "error" : severity == Severity::kWarning ? "warning" : "note";
}

Report check(const trace::Trace& trace, symbols::ProgramFiles& files, const CheckSettings& settings) {
  const Libraries libraries(settings.libraries);
  return report_on(check_processes(trace, files, settings, libraries), trace, files, settings, libraries);
}

Report report_on(std::vector<CheckedProcess> processes, const trace::Trace& trace, symbols::ProgramFiles& files,
                 const CheckSettings& settings, const Libraries& libraries) {
  add_parents_calls(trace, files, processes);
  regrade(processes, settings.rules);
  hold_meetings(processes);

  Report report;
  Summary& summary = report.summary;
  std::vector<Candidate> candidates = gather(std::move(processes), summary);
  if (!trace.is_one_rank) note_missing_ranks(summary);
  for (const std::string& path : files.stale_modules())
    summary.remarks.push_back("no symbols for " + path + ": it has changed or gone since the run");
  for (const std::string& pattern : libraries.unmatched())
    summary.remarks.push_back("--library `" + pattern + "` matches no function, file or module in the stacks");

  // A baseline knows findings by their fingerprints, which depend on what would be shown without it.
  settings.suppressions.apply(candidates);
  const std::vector<Standing> without_baseline = fold(candidates);
  settings.suppressions.account(candidates, without_baseline, summary);
  if (settings.baseline.has_first_release_entries()) add_first_release_fingerprints(candidates, without_baseline);
  settings.baseline.apply(add_fingerprints(candidates, without_baseline), summary);
  for (const Candidate& each : candidates) {
    const bool is_hidden = each.filter == Filter::kSuppressed || each.filter == Filter::kAccepted;
    for (const CountInScope& scope : each.scopes) {
      if (is_hidden && scope.kind == trace::ScopeKind::kTest)
        report.hidden_in_tests.emplace(scope.name, each.claim.rule);
    }
  }
  add_findings(candidates, fold(candidates), report);
  return report;
}

}  // namespace cuvet::findings
