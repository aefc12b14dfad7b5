#include "ui/cli/live_checker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "trace/reader/chunks.h"
#include "ui/cli/commands.h"
#include "ui/cli/live_loop.h"

namespace cuvet::cli {

LiveChecker::LiveChecker(const TraceDirectory& directory, Checking& checking, uint64_t max_trace_size)
    : directory_(directory), checking_(checking) {
  constexpr uint64_t kMostKept = 4 << 20;
  const uint64_t kept_bytes = max_trace_size == 0 ? kMostKept : std::min(kMostKept, max_trace_size / 8);
  std::array<int, 2> ends{};
  pid_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork_dependant() : -1;
  if (pid_ < 0) throw trace::Error(fmt::format("cannot start the live check: {}", std::strerror(errno)));
  if (pid_ == 0) {
    close(ends[1]);
    _exit(check_live({directory, checking, board_, kept_bytes, ends[0]}));
  }
  close(ends[0]);
  go_on_ = ends[1];
}

LiveChecker::~LiveChecker() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void LiveChecker::wait_for_checker(int options) {
  int status = 0;
  if (pid_ == 0 || waitpid(pid_, &status, options) == 0) return;
  pid_ = 0;
  if (WIFSIGNALED(status)) {
    say(fmt::format("the live check was killed by signal {} ({}); the program is not affected", WTERMSIG(status),
                    strsignal(WTERMSIG(status))));
  }
}

void LiveChecker::say_if_it_has_died() { wait_for_checker(WNOHANG); }

bool LiveChecker::has_given_back() const {
  return std::ranges::any_of(trace::open_trace(directory_.path(), directory_.run()).processes,
                             [](const auto& source) { return trace::ChunkedFile(source).health().given_back != 0; });
}

std::optional<Verdict> LiveChecker::finish() {
  close(std::exchange(go_on_, -1));
  if (pid_ != 0) kill(pid_, SIGCONT);
  wait_for_checker(0);
  const std::optional<LiveReport> report = board_.latest();
  if (!report || (!report->is_final && !has_given_back())) return std::nullopt;
  checking_.write(report->outputs, report->verdict);
  return report->verdict;
}

}  // namespace cuvet::cli
