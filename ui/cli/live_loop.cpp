#include "ui/cli/live_loop.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <iostream>

#include "analyzer/findings/live_check.h"
#include "analyzer/text/strings.h"
#include "ui/cli/commands.h"

namespace cuvet::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kRestMilliseconds = 50;

// Notes are shown only on request, and a slow pattern is judged by its share of the whole run.
std::vector<LiveReport::Announcement> announcements_in(const findings::Report& report) {
  std::vector<LiveReport::Announcement> announcements;
  std::map<std::string, size_t> alike;
  for (const findings::Finding& finding : report.findings) {
    if (finding.severity == findings::Severity::kNote || finding.cost.nanoseconds != 0) continue;
    // A fingerprint would not do, since it changes when a like finding turns up further up in the same function.
    const std::string line =
        fmt::format("{} {} {}", finding.rule, findings::name_of(finding.severity), finding.place.line_id());
    announcements.push_back({fmt::format("{} {}", line, alike[line]++), render::finding_text(finding, report.summary)});
  }
  return announcements;
}

// Returns an exit status.
int post_report(const LiveJob& job, findings::LiveCheck& check, bool is_final) {
  try {
    findings::Report report = is_final ? check.final_report() : check.interim_report();
    findings::Summary& summary = report.summary;
    job.checking.selection().add_remarks(summary);
    auto announcements = is_final ? std::vector<LiveReport::Announcement>() : announcements_in(report);
    // An interim report is written out only if no later one comes. By then, where the threads were means nothing.
    if (!is_final) {
      for (findings::ProcessSummary& process : summary.processes) {
        if (!process.is_running) continue;
        process.unfinished.clear();
        process.polling.clear();
      }
      summary.is_complete = false;
      summary.remarks.push_back(fmt::format("gap: the live check ended early, so only the first {} calls were checked",
                                            text::with_commas(summary.calls)));
    }
    job.board.post(
        {is_final, job.checking.verdict_on(report), job.checking.outputs_for(report), std::move(announcements)});
    return 0;
  } catch (const std::exception& error) {
    if (is_final) say(error.what());
    return kCannotDoItsJob;
  }
}

// Making a report uses up the check's state, so a forked copy makes each interim one while the original reads on.
class Announcer {
 public:
  explicit Announcer(const LiveJob& job) : job_(job) {}

  void look(findings::LiveCheck& check) {
    if (copy_ > 0 && waitpid(copy_, nullptr, WNOHANG) == 0) return;
    if (std::exchange(copy_, 0) > 0) {
      took_ = Clock::now() - forked_at_;
      if (const std::optional<LiveReport> report = job_.board.latest()) announce(*report);
    }
    // Growth and hangs show without any news. The pauses keep the reports' share of the processor small.
    const bool is_urgent = check.news() != news_ || !unconfirmed_.empty();
    const Clock::duration pause = is_urgent ? 500ms + 2 * took_ : 3s + 15 * took_;
    if (Clock::now() < forked_at_ + pause) return;
    news_ = check.news();
    forked_at_ = Clock::now();
    copy_ = fork_dependant();
    if (copy_ == 0) _exit(post_report(job_, check, false));
  }

  void stop() const {
    if (copy_ <= 0) return;
    kill(copy_, SIGKILL);
    waitpid(copy_, nullptr, 0);
  }

 private:
  // A report can catch a failed call just before the retry that excuses it, so a finding must be in two in a row.
  void announce(const LiveReport& report) {
    const std::set<std::string> seen_before = std::exchange(unconfirmed_, {});
    for (const auto& [key, text] : report.announcements) {
      if (announced_.contains(key)) continue;
      if (!seen_before.contains(key)) {
        unconfirmed_.insert(key);
        continue;
      }
      announced_.insert(key);
      const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start_).count();
      std::cerr << fmt::format("cuvet: found after {} s, while the program runs:\n{}", text::with_commas(seconds),
                               text);
    }
  }

  const LiveJob& job_;
  Clock::time_point start_ = Clock::now();
  pid_t copy_ = 0;
  Clock::time_point forked_at_ = start_;
  Clock::duration took_{};
  uint64_t news_ = 0;
  std::set<std::string> unconfirmed_;
  std::set<std::string> announced_;
};

}  // namespace

pid_t fork_dependant() {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) _exit(kCannotDoItsJob);
  return child;
}

int check_live(const LiveJob& job) {
  // A terminal or a scheduler sends these to every process. They are meant for the program, whose report is still due.
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ})
    std::signal(signal, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_NAME, "cuvet-live");
  try {
    symbols::ProgramFiles files({});
    findings::LiveCheck check(job.directory.path(), job.directory.run(), job.kept_bytes, files,
                              job.checking.selection().set_up(files));
    Announcer announcer(job);
    for (pollfd ended{job.program_runs, POLLIN}; poll(&ended, 1, check.advance() ? kRestMilliseconds : 0) <= 0;)
      announcer.look(check);
    announcer.stop();
    return post_report(job, check, true);
  } catch (const std::exception& error) {
    say(fmt::format("the live check has failed: {}; the program is not affected", error.what()));
    return kCannotDoItsJob;
  }
}

}  // namespace cuvet::cli
