#include "analyzer/toolchain/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>
#include <thread>

#include "analyzer/text/escape.h"

namespace cuvet::toolchain {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kOutputLimit = size_t{1} << 20;
constexpr std::chrono::milliseconds kPollInterval{5};
constexpr int kCouldNotRun = 127;

[[noreturn]] void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

[[noreturn]] void become_child(int output, const std::function<void()>& body) {
  setpgid(0, 0);
  // Ctrl-C does not reach the child in its own process group, so it is made to die with its parent.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (const int nothing = open("/dev/null", O_RDONLY); nothing >= 0) dup2(nothing, STDIN_FILENO);
  try {
    body();
  } catch (...) {
    _exit(kCouldNotRun);  // An exception that escaped would run the parent's code in the child.
  }
  _exit(0);
}

// Waits briefly for output, and returns whether there was any.
bool read_some(int pipe, std::string& output) {
  pollfd request{pipe, POLLIN, 0};
  if (poll(&request, 1, kPollInterval.count()) <= 0) return false;
  std::array<char, 65536> buffer;
  const ssize_t size = read(pipe, buffer.data(), buffer.size());
  if (size > 0) output.append(buffer.data(), std::min<size_t>(size, kOutputLimit - output.size()));
  if (size == 0) std::this_thread::sleep_for(kPollInterval);
  return size > 0;
}

// Does not reap the child. Its id therefore cannot be reused before we kill the process group of that id.
bool has_ended(pid_t child, siginfo_t& info) {
  info = {};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == child;
}

}  // namespace

std::string ChildResult::what_happened() const {
  switch (ending) {
    case Ending::kExited: return fmt::format("exited with status {}", code);
    case Ending::kSignalled: return fmt::format("crashed ({})", strsignal(code));
    case Ending::kTimedOut: break;
  }
  return fmt::format("did not finish within {} s", code);
}

ChildResult run_forked(const std::function<void()>& body, std::chrono::seconds limit) {
  // An ignored SIGCHLD, inherited from whatever started us, would discard the child's status.
  std::signal(SIGCHLD, SIG_DFL);
  std::fflush(nullptr);
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const pid_t child = fork();
  if (child == 0) become_child(pipe[1], body);
  close(pipe[1]);
  if (child < 0) {
    close(pipe[0]);
    throw_errno("cannot start a process");
  }
  setpgid(child, child);

  // Wait for the child to exit, not for the pipe to close: a compiler cache's server may inherit the pipe and keep it
  // open.
  ChildResult result{ChildResult::Ending::kTimedOut, static_cast<int>(limit.count())};
  siginfo_t info{};
  const auto deadline = Clock::now() + limit;
  while (!has_ended(child, info) && Clock::now() < deadline) read_some(pipe[0], result.output);
  if (info.si_pid == child) {
    result.ending = info.si_code == CLD_EXITED ? ChildResult::Ending::kExited : ChildResult::Ending::kSignalled;
    result.code = info.si_status;
  }

  // Even SIGKILL does not end a process that is stuck in the kernel's GPU driver, so this wait has a limit too.
  kill(-child, SIGKILL);
  const auto grace = Clock::now() + std::chrono::seconds(2);
  while ((read_some(pipe[0], result.output) || !has_ended(child, info)) && Clock::now() < grace) continue;
  waitpid(child, nullptr, WNOHANG);
  close(pipe[0]);
  return result;
}

Workshop::Workshop(std::chrono::seconds time_limit) : time_limit_(time_limit) {
  const char* variable = std::getenv("TMPDIR");
  const std::filesystem::path parent = std::filesystem::absolute(variable && *variable ? variable : "/tmp");
  std::string name = parent / "cuvet-doctor-XXXXXX";
  if (!mkdtemp(name.data())) throw_errno(fmt::format("cannot make a folder in {} (set TMPDIR)", parent.string()));
  folder_ = name;
}

Workshop::~Workshop() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Workshop::write(const std::string& name, std::string_view text) const {
  std::string path = path_of(name);
  if (!(std::ofstream(path) << text << std::flush)) throw_errno("cannot write " + path);
  return path;
}

ChildResult Workshop::run(std::vector<std::string> command, const std::string& output_file) const {
  const auto execute = [&] {
    setenv("TMPDIR", folder_.c_str(), 1);
    setenv("LC_ALL", "C", 1);
    if (!output_file.empty())
      dup2(open(output_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDOUT_FILENO);
    std::vector<char*> arguments(command.size() + 1);
    for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
    execvp(arguments[0], arguments.data());
    fmt::print(stderr, "error: cannot run {}: {}\n", command[0], std::strerror(errno));
    _exit(kCouldNotRun);
  };
  return run_forked(execute, time_limit_);
}

std::string Workshop::shown(const std::vector<std::string>& command) const {
  std::vector<std::string> words;
  words.reserve(command.size());
  for (const std::filesystem::path word : command) {
    words.push_back((word.parent_path() == folder_ ? word.filename() : word).string());
  }
  return text::shell_command(words);
}

}  // namespace cuvet::toolchain
