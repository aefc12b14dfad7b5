#include "ui/cli/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "trace/reader/error.h"

namespace cuvet::cli {
namespace {

constexpr std::array kPassedOn = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int wait_passing_signals(pid_t child, const sigset_t& signals, Supervisor& supervisor) {
  int status = 0;
  auto next_look = std::chrono::steady_clock::now() + supervisor.interval();
  // It is always less than a second.
  const timespec interval{0, supervisor.interval().count()};
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() >= next_look) {
      supervisor.look(child);
      next_look = std::chrono::steady_clock::now() + supervisor.interval();
    }
    siginfo_t info{};
    const int signal = sigtimedwait(&signals, &info, &interval);
    // The terminal signals the whole process group, so forwarding its signals would deliver them twice. The exception
    // is a hang-up, which goes only to the session's leader.
    const bool child_has_it =
        info.si_code == SI_KERNEL && getpgid(child) == getpgrp() && (signal != SIGHUP || getsid(0) != getpid());
    if (signal > 0 && signal != SIGCHLD && !child_has_it && info.si_pid != child) kill(child, signal);
  }
  return status;
}

}  // namespace

Ended run_child(const std::vector<std::string>& command, const std::vector<std::string>& environment,
                Supervisor& supervisor) {
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  sigset_t signals;
  sigset_t before;
  sigemptyset(&signals);
  for (const int signal : kPassedOn) sigaddset(&signals, signal);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, &before);
  const auto inherited_child_handling = std::signal(SIGCHLD, SIG_DFL);

  std::array<int, 2> failure{};
  const pid_t child = pipe2(failure.data(), O_CLOEXEC) == 0 ? fork() : -1;
  int error = errno;
  if (child == 0) {
    std::signal(SIGCHLD, inherited_child_handling);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    execvpe(arguments[0], arguments.data(), variables.data());
    error = errno;
    _exit(write(failure[1], &error, sizeof error) > 0 ? 0 : 1);
  }
  if (child < 0) throw trace::Error(fmt::format("cannot start a process: {}", std::strerror(error)));
  close(failure[1]);
  const bool has_failed = read(failure[0], &error, sizeof error) > 0;
  close(failure[0]);
  const int status = wait_passing_signals(child, signals, supervisor);
  supervisor.finish();

  // Discard pending signals, which were meant for the program. Only a later one should stop cuvet's report.
  for (const timespec no_wait{}; sigtimedwait(&signals, nullptr, &no_wait) > 0;) {
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (has_failed) throw trace::Error(fmt::format("cannot run {}: {}", command[0], std::strerror(error)));
  if (supervisor.has_ended_program()) return {.status = 1, .has_hung = true};
  return WIFSIGNALED(status) ? Ended{128 + WTERMSIG(status), WTERMSIG(status)} : Ended{WEXITSTATUS(status)};
}

}  // namespace cuvet::cli
