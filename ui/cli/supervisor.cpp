#include "ui/cli/supervisor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "trace/reader/error.h"
#include "trace/reader/proc.h"
#include "trace/reader/trace.h"
#include "ui/cli/trace_upkeep.h"

namespace cuvet::cli {
namespace {

constexpr uint64_t kMillisecond = 1'000'000;

// A thread that spins on sched_yield or on a poll of the network spends much of its time in the kernel.
bool has_computed(CpuTime before, CpuTime after, double seconds) {
  const double user = after.user - before.user;
  return user > std::max(seconds / 20, 0.015) && user > 4 * (after.system - before.system);
}

}  // namespace

double hang_seconds_in(const std::string& text) {
  constexpr double kMostSeconds = 1e9;
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end == 0 && seconds > 0) return std::clamp(seconds, 0.001, kMostSeconds);
  throw trace::Error(
      fmt::format("--hang-timeout takes a positive number of seconds, such as 60 or 0.5, not `{}`", text));
}

std::chrono::nanoseconds Supervisor::interval() const {
  constexpr uint64_t kLongest = 500 * kMillisecond;
  return std::chrono::nanoseconds(timeout_ == 0 ? kLongest : std::clamp(timeout_ / 8, 20 * kMillisecond, kLongest));
}

void Supervisor::find_processes() {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory_.path(), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::error_code ignored;
    if (trace::run_of_file(name) != directory_.run() || processes_.contains(entry->path()) ||
        !entry->is_regular_file(ignored))
      continue;
    try {
      const trace::ProcessTrace trace({entry->path()});
      // A file that has only just been created is tried again at the next look.
      if (trace.definitions().property("stat").empty()) continue;
      processes_[entry->path()] = {{.properties = trace.definitions().properties}, trace.running_at().has_value()};
    } catch (const trace::Error&) {
      continue;
    }
  }
}

void Supervisor::look(pid_t program) {
  if (also_look_at) also_look_at();
  if (has_ended_program_) return;
  find_processes();
  const uint64_t now = trace::monotonic_now();
  // A recorded process that has left the tree, as a daemon does, is still the program's own.
  std::set<pid_t> roots{program};
  for (auto& [path, process] : processes_) {
    if (!process.is_running) continue;
    process.is_running = trace::is_running(process.identity);
    if (!process.is_running) {
      if (process.last_seen != 0) write_last_sighting(path, process.last_seen, false);
      continue;
    }
    keep_room_ahead(path);
    process.last_seen = now;
    roots.insert(static_cast<pid_t>(process.identity.number_property("pid")));
  }
  if (timeout_ == 0) return;
  // Time in which the job is stopped, with or without cuvet, is no waiting.
  const bool was_stopped = now - std::exchange(last_look_, now) > 1000 * kMillisecond + 2 * interval().count();
  if (was_stopped || std::ranges::any_of(roots, is_stopped)) return stall_.reset();
  if (now < next_reading_) return;
  next_reading_ = now + timeout_ / 16;
  if (!is_hung(roots, now)) return;
  has_ended_program_ = true;
  for (auto& [path, process] : processes_) {
    process.was_ended = process.is_running;
    if (process.was_ended) write_last_sighting(path, now, true);
  }
  kill_process_tree(roots);
  // A process that uses a GPU takes a while to die, and would be reported as still running.
  const auto is_dying = [](const auto& entry) {
    return entry.second.was_ended && trace::is_running(entry.second.identity);
  };
  for (int waits = 0; waits < 1000 && std::ranges::any_of(processes_, is_dying); ++waits) usleep(10'000);
}

bool Supervisor::is_hung(const std::set<pid_t>& roots, uint64_t now) {
  uint64_t steps = processes_.size();
  std::set<uint64_t> waiting;
  std::map<uint64_t, uint64_t> queries;
  for (auto& [path, process] : processes_) {
    if (!process.is_running) continue;
    try {
      const trace::ProcessTrace trace({path});
      // Once recording has stopped, the trace no longer shows the process's progress.
      if (trace.health().loss != trace::Loss::kNone) return stall_.reset(), false;
      if (!trace.running_at()) continue;
      trace::ProgressReader::Look look = process.progress.look(trace);
      steps += look.steps;
      waiting.merge(look.blocked);
      queries.merge(look.queries);
      for (const uint64_t thread : look.polling) last_polls_[thread] = now;
    } catch (const trace::Damage&) {
      return stall_.reset(), false;
    } catch (const trace::Error&) {
      return stall_.reset(), false;
    }
  }
  std::erase_if(last_polls_, [&](const auto& poll) { return now - poll.second > timeout_ / 4 * 3; });
  for (const auto& [thread, time] : last_polls_) waiting.insert(thread);
  if (std::exchange(steps_, steps) != steps || waiting.empty()) return stall_.reset(), false;
  if (!stall_) stall_ = Stall{now, usage_of_tree(roots), queries};
  if (now - stall_->start < timeout_) return false;

  Stall next{now, usage_of_tree(roots), queries};
  if (!has_worked(*stall_, next, waiting)) return true;
  stall_ = std::move(next);
  return false;
}

// The thresholds lie above what heartbeats and logging threads use.
bool Supervisor::has_worked(Stall& before, Stall& after, const std::set<uint64_t>& waiting) {
  constexpr double kFaultsASecond = 200;
  constexpr double kBytesASecond = 100'000;
  constexpr double kSecondsOfWorkBetweenPolls = 200e-6;
  const double seconds = static_cast<double>(after.start - before.start) / 1e9;
  if (after.usage.seconds_of_ended - before.usage.seconds_of_ended > std::max(seconds / 20, 0.05) ||
      after.usage.page_faults - before.usage.page_faults > kFaultsASecond * std::max(seconds, 1.0) ||
      after.usage.bytes_moved - before.usage.bytes_moved > kBytesASecond * seconds)
    return true;
  return std::ranges::any_of(after.usage.threads, [&](const auto& entry) {
    const auto& [thread, time] = entry;
    const CpuTime earlier = before.usage.threads[thread];
    const auto polls = static_cast<double>(after.queries[thread] - before.queries[thread]);
    const bool works_between_polls = polls != 0 && time.user - earlier.user > polls * kSecondsOfWorkBetweenPolls;
    return (!waiting.contains(thread) || works_between_polls) && has_computed(earlier, time, seconds);
  });
}

void Supervisor::finish() const {
  for (const auto& [path, process] : processes_) {
    if (process.last_seen != 0) write_last_sighting(path, process.last_seen, process.was_ended);
  }
}

}  // namespace cuvet::cli
