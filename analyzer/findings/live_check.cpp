#include "analyzer/findings/live_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "analyzer/symbols/in_parallel.h"
#include "trace/launchers.h"
#include "trace/losses.h"
#include "trace/reader/activity.h"
#include "trace/reader/error.h"
#include "trace/reader/proc.h"

namespace cuvet::findings {
namespace {

constexpr uint64_t kLongestTurn = 100'000'000;
constexpr uint64_t kBetweenSearches = 100'000'000;
// The launcher needs this long to note in the trace when a killed process was last seen.
constexpr uint64_t kAfterSuddenDeath = 2'000'000'000;

ptrdiff_t count_entries(const std::string& directory) {
  std::error_code error;
  ptrdiff_t count = 0;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end; entry.increment(error))
    ++count;
  return count;
}

// The launcher leaves such a file in place of a deleted trace. It stands for no process.
bool only_says_trace_was_deleted(const trace::TraceSource& source) {
  return source.path.ends_with(trace::kSpareFileEnding) && trace::ProcessTrace(source).health().loss_errno == ENOENT;
}

}  // namespace

LiveCheck::LiveCheck(std::string directory, std::string run, uint64_t kept_bytes, symbols::ProgramFiles& files,
                     const CheckSettings& settings)
    : directory_(std::move(directory)),
      run_(std::move(run)),
      kept_bytes_(kept_bytes),
      files_(files),
      settings_(settings),
      libraries_(settings.libraries) {
  trace_.is_one_rank = trace::own_place_in_job().size > 1;
}

void LiveCheck::find_processes(bool is_last_time) {
  const ptrdiff_t entries = count_entries(directory_);
  if (entries == 0 || (entries == entries_searched_ && !is_last_time)) return;
  entries_searched_ = entries;
  for (trace::TraceSource& source : trace::open_trace(directory_, run_).processes) {
    if (paths_.contains(source.path)) continue;
    if (!processes_.empty() && only_says_trace_was_deleted(source)) {
      was_deleted_ = true;
      continue;
    }
    Process process;
    if (!is_last_time) {
      const trace::ProcessTrace first_look(source);
      const trace::Definitions& definitions = first_look.definitions();
      // A process has described itself before it opens its first thread's lane.
      if (first_look.file().lanes().size() < 2 && first_look.health().loss == trace::Loss::kNone) {
        entries_searched_.reset();
        continue;
      }
      // In a container, a process may be running although it cannot be seen from here.
      const bool has_exited = first_look.health().ending == trace::Ending::kExit && trace::is_of_this_host(definitions);
      if (has_exited || trace::is_running(definitions)) {
        process.check = std::make_unique<ProcessCheck>(trace::TraceSource{.path = source.path, .is_followed = true},
                                                       files_, settings_.rules);
      }
    }
    paths_.insert(source.path);
    processes_.push_back(std::move(process));
    trace_.processes.push_back(std::move(source));
  }
}

bool LiveCheck::advance() {
  const bool searches = trace::monotonic_now() >= next_search_;
  if (searches) {
    try {
      find_processes(false);
    } catch (const trace::Error&) {
      // A file may be half made, or gone. The last search reports what is still wrong.
      entries_searched_.reset();
    }
    next_search_ = trace::monotonic_now() + kBetweenSearches;
  }
  std::vector<size_t> followed;
  for (size_t index = 0; index < processes_.size(); ++index) {
    if (processes_[index].check) followed.push_back(index);
  }
  symbols::in_parallel(followed.size(), [&](size_t each) { follow(followed[each], searches); });
  return std::ranges::all_of(followed, [&](size_t index) { return processes_[index].has_caught_up; });
}

void LiveCheck::follow(size_t index, bool looks_for_end) {
  Process& process = processes_[index];
  ProcessCheck& check = *process.check;
  const uint64_t start = trace::monotonic_now();
  check.reader().resume();
  do {
    process.has_caught_up = !check.read_some();
  } while (!process.has_caught_up && trace::monotonic_now() < start + kLongestTurn);
  give_back(process);

  if (!process.has_caught_up || !looks_for_end) return;
  if (!process.found_dead_at && !trace::is_running(check.trace().definitions())) process.found_dead_at = start;
  const bool has_exited = check.trace().health().ending == trace::Ending::kExit;
  if (process.found_dead_at && (has_exited || start > *process.found_dead_at + kAfterSuddenDeath)) finish(index, false);
}

void LiveCheck::give_back(Process& process) const {
  ProcessCheck& check = *process.check;
  if (check.reader().bytes_read() < kept_bytes_ || !process.why_space_is_kept.empty()) return;
  if (trace::has_gpu_timing(check.trace()) || check.trace().definitions().property("hash_buffers") == "1") {
    process.why_space_is_kept = "GPU times and hashes are read after the run";
    return;
  }
  try {
    check.reader().give_back();
  } catch (const trace::Error& error) {
    process.why_space_is_kept = fmt::format("the file system does not punch holes ({})", error.what());
  }
}

void LiveCheck::finish(size_t index, bool is_interim) {
  Process& process = processes_[index];
  if (!process.check) process.check = std::make_unique<ProcessCheck>(trace_.processes[index], files_, settings_.rules);
  ProcessCheck& check = *process.check;
  // An interim report does not wait for a reader that has fallen behind.
  if (!is_interim || process.has_caught_up) {
    if (check.trace().is_following()) check.trace().stop_following(), check.reader().resume();
    while (check.read_some()) {
    }
  }
  process.result = check.finish(index, libraries_, is_interim);
  if (!process.why_space_is_kept.empty())
    process.result->summary.remarks.push_back("the trace's space was not given back: " + process.why_space_is_kept);
  process.check.reset();
}

uint64_t LiveCheck::news() const {
  uint64_t count = 0;
  for (const Process& process : processes_) {
    if (process.check) count += process.check->observation_count();
    if (process.result) count += uint64_t{process.result->candidates.size()} << 32;
  }
  return count;
}

Report LiveCheck::report(bool is_interim) {
  if (!is_interim) find_processes(true);
  symbols::in_parallel(processes_.size(), [&](size_t index) {
    Process& process = processes_[index];
    std::error_code ignored;
    const bool can_be_read = !is_interim && std::filesystem::exists(trace_.processes[index].path, ignored);
    if (!process.result && (process.check || can_be_read)) finish(index, is_interim);
  });
  std::vector<CheckedProcess> results;
  results.reserve(processes_.size());
  for (Process& process : processes_) {
    const ProcessSummary unread{.is_complete = false, .remarks = {"gap: the trace of a process was not read"}};
    results.push_back(std::move(process.result).value_or(CheckedProcess{unread}));
  }
  Report report = report_on(std::move(results), trace_, files_, settings_, libraries_);
  if (was_deleted_) {
    report.summary.is_complete = false;
    report.summary.remarks.emplace_back(
        "gap: the trace was deleted or moved, so a process that started later may be missing");
  }
  return report;
}

}  // namespace cuvet::findings
