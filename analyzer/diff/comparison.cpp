#include "analyzer/diff/comparison.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/diff/alignment.h"
#include "analyzer/diff/explanation.h"
#include "analyzer/findings/known.h"
#include "analyzer/findings/process_summary.h"
#include "analyzer/kernels/signature.h"
#include "trace/reader/error.h"

namespace cuvet::diff {
namespace {

using Counts = std::map<std::string, uint64_t>;

constexpr Both<const char*> kOrdinals = {"first", "second"};

// Leaves out processes that neither launch nor allocate, such as compilers, since their number varies between runs.
std::vector<Run> working_processes(const trace::Trace& trace) {
  std::vector<Run> runs(trace.processes.begin(), trace.processes.end());
  const auto is_idle = [](const Run& run) {
    return run.launches == 0 && run.peak_memory == 0 && run.trace->health().is_whole();
  };
  if (!std::ranges::all_of(runs, is_idle)) std::erase_if(runs, is_idle);
  std::ranges::stable_sort(runs, {}, [](const Run& run) { return run.definitions().number_property("rank"); });
  return runs;
}

// Returns the program's name, followed by the script's if it runs one.
std::string program_of(const Run& run) {
  std::string program;
  for (const std::string& word : run.command()) {
    const bool is_script = !program.empty() && word.ends_with(".py");
    if (program.empty() || is_script) program += (is_script ? " " : "") + word.substr(word.rfind('/') + 1);
    if (is_script) break;
  }
  return program;
}

// Returns the fraction of all names that occur in both.
double likeness(const Counts& a, const Counts& b) {
  const auto both =
      static_cast<size_t>(std::ranges::count_if(a, [&](const auto& entry) { return b.contains(entry.first); }));
  return a.empty() && b.empty() ? 1 : static_cast<double>(both) / static_cast<double>(a.size() + b.size() - both);
}

void require_related(const Run& a, const Run& b, uint64_t paired_launches) {
  const double kernels = likeness(a.kernel_counts, b.kernel_counts);
  const bool both_launch = a.launches != 0 && b.launches != 0;
  const bool is_related = program_of(a) == program_of(b) ? kernels > 0 || !both_launch || paired_launches != 0
                                                         : likeness(a.counts, b.counts) >= 0.75 &&
                                                               (kernels > 0.5 || paired_launches == a.launches);
  if (!is_related) {
    throw trace::Error(
        fmt::format("the traces are of unrelated programs: `{}` and `{}` have {:.0f}% of their kernels and {:.0f}% of "
                    "their calls in common",
                    program_of(a), program_of(b), a.launches + b.launches == 0 ? 0 : kernels * 100,
                    likeness(a.counts, b.counts) * 100));
  }
}

std::vector<Count> differing_counts(const Counts& a, const Counts& b) {
  std::map<std::string, Both<uint64_t>> all;
  for (const auto& [call, count] : a) all[call][0] = count;
  for (const auto& [call, count] : b) all[call][1] = count;
  std::vector<Count> counts;
  for (const auto& [call, both] : all) {
    if (both[0] != both[1]) counts.push_back({call, both});
  }
  std::ranges::stable_sort(counts, std::greater(), [](const Count& count) {
    return std::ranges::max(count.counts) - std::ranges::min(count.counts);
  });
  return counts;
}

ProcessComparison compare_process(const Side& a, const Side& b, const std::vector<std::string>& ignored,
                                  std::vector<std::string>& remarks) {
  ProcessComparison result{.launches = {a.run.launches, b.run.launches},
                           .peak_memory = {a.run.peak_memory, b.run.peak_memory},
                           .counts = differing_counts(a.run.counts, b.run.counts)};
  const std::vector<const Event*> partners = align(a.run, b.run);
  const auto is_ignored = [&](const Event& event) {
    if (ignored.empty() || event.kind != Event::Kind::kLaunch) return false;
    const std::string& symbol = a.run.definitions().kernel_name(event.kernel);
    return findings::matches_any(ignored, symbol) || findings::matches_any(ignored, kernels::short_name(symbol));
  };
  uint64_t paired = 0;
  for (size_t i = 0; i < partners.size(); ++i) {
    const Event& event = a.run.events[i];
    if (partners[i] == nullptr || !event.is_launch()) continue;
    ++paired;
    result.compared_launches += event.is_hashed && partners[i]->is_hashed && !is_ignored(event) ? 1 : 0;
  }
  // Too little may be left of a damaged trace to tell whether the programs are related.
  if (a.run.trace->health().is_whole() && b.run.trace->health().is_whole()) require_related(a.run, b.run, paired);
  if (const auto divergence = find_divergence(a.run, b.run, partners, is_ignored)) {
    if (divergence->is_unconfirmed) {
      remarks.push_back(explain_doubt(*divergence, a));
    } else {
      result.difference = explain(*divergence, a, b);
    }
  }
  if (const auto parting = a.run.has_hashes ? std::nullopt : find_parting(a.run, b.run))
    result.difference = explain(*parting, a, b);
  return result;
}

// Fails if no launch was compared. Otherwise a run that stopped early, or whose hashing failed, would seem to agree.
void require_compared_launches(const Comparison& comparison) {
  Both<uint64_t> launches{};
  for (const ProcessComparison& process : comparison.processes) {
    if (process.compared_launches != 0) return;
    for (size_t side = 0; side < 2; ++side) launches[side] += process.launches[side];
  }
  if (launches[0] + launches[1] == 0) return;
  throw trace::Error(fmt::format(
      "no launch has hashes in both runs: the first makes {} and the second {}, and none is hashed that faults, "
      "outlasts the wait or runs during a capture",
      launches[0], launches[1]));
}

void add_remarks(const Side& side, const char* ordinal, const std::string& name, std::vector<std::string>& remarks) {
  const findings::ProcessSummary summary = findings::summarize(*side.run.trace, side.files);
  const std::string subject = fmt::format("the {} run{}", ordinal, name.empty() ? "" : " (" + name + ")");
  if (!summary.is_complete)
    remarks.push_back(fmt::format("the trace of {} is incomplete; `cuvet check` says why", subject));
  if (!summary.has_kernel_arguments)
    remarks.push_back(subject + " is on a driver from before CUDA 12.4, so its kernels' arguments were not compared");
  if (summary.is_simulated && side.run.has_hashes)
    remarks.push_back(subject + " is on the simulated driver, where kernels write nothing");
  if (summary.split_parts != 0)
    remarks.push_back(fmt::format("{} is on a GPU split in {}", subject, summary.split_parts));
  const auto unhashed =
      std::ranges::count_if(side.run.events, [](const Event& event) { return event.is_launch() && !event.is_hashed; });
  if (unhashed != 0) {
    remarks.push_back(fmt::format(
        "{} of the launches of {} could not be hashed: a capture was under way, or work failed or did not end in time",
        unhashed, subject));
  }
}

}  // namespace

Comparison compare(const trace::Trace& a, const trace::Trace& b, const std::vector<std::string>& ignored) {
  Both<std::vector<Run>> runs = {working_processes(a), working_processes(b)};
  const Both<size_t> process_counts = {runs[0].size(), runs[1].size()};
  const auto has_hashes = [&](size_t side) { return std::ranges::any_of(runs[side], &Run::has_hashes); };
  Comparison comparison{has_hashes(0)};
  if (has_hashes(0) != has_hashes(1)) {
    throw trace::Error(
        fmt::format("only the {} trace has hashes; record both runs with --hash-buffers, or both without",
                    kOrdinals[has_hashes(0) ? 0 : 1]));
  }
  pair_processes(runs[0], runs[1]);
  symbols::ProgramFiles files_a(a);
  symbols::ProgramFiles files_b(b);
  for (size_t i = 0; i < runs[0].size(); ++i) {
    const Both<Side> sides = {Side{runs[0][i], files_a}, Side{runs[1][i], files_b}};
    ProcessComparison& process =
        comparison.processes.emplace_back(compare_process(sides[0], sides[1], ignored, comparison.remarks));
    const std::string_view rank = runs[0][i].definitions().property("rank");
    if (process_counts[0] > 1)
      process.name = rank.empty() ? fmt::format("process {}", runs[0][i].trace->pid()) : fmt::format("rank {}", rank);
    for (size_t side = 0; side < 2; ++side) add_remarks(sides[side], kOrdinals[side], process.name, comparison.remarks);
    const bool sizes_differ = !comparison.has_hashes && process.peak_memory[0] != process.peak_memory[1];
    comparison.diverges = comparison.diverges || process.difference || sizes_differ;
  }
  if (process_counts[0] != process_counts[1]) {
    comparison.diverges = true;
    comparison.remarks.push_back(
        fmt::format("the number of processes that use a GPU differs: {} in the first run, {} in the second",
                    process_counts[0], process_counts[1]));
  }
  if (comparison.has_hashes && !comparison.diverges && ignored.empty()) require_compared_launches(comparison);
  return comparison;
}

}  // namespace cuvet::diff
