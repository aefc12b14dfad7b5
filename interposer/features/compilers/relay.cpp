#include "interposer/features/compilers/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <utility>

namespace cuvet::interposer {
namespace {

constexpr size_t kMaxKept = size_t{1} << 20;
// After the compiler has ended, this many pieces are enough to empty a pipe or a terminal.
constexpr int kMaxPiecesAfterTheEnd = 256;

bool is_one_file(int a, int b) {
  struct stat first{};
  struct stat second{};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

// A program may run with standard input or output closed, and those numbers must stay free.
int above_standard(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return moved;
}

// Compilers colour and wrap their messages only for a terminal.
bool open_terminal(int (&ends)[2]) {
  char name[64];
  termios modes{};
  ends[0] = tcgetattr(STDERR_FILENO, &modes) == 0 ? posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
  if (ends[0] < 0) return false;
  const bool is_named = grantpt(ends[0]) == 0 && unlockpt(ends[0]) == 0 && ptsname_r(ends[0], name, sizeof name) == 0;
  ends[1] = is_named ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
  if (ends[1] < 0) return close(ends[0]), false;
  modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);
  tcsetattr(ends[1], TCSANOW, &modes);
  if (winsize size{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0) ioctl(ends[1], TIOCSWINSZ, &size);
  return true;
}

}  // namespace

bool Relay::open_channel() {
  int ends[2] = {};
  if (fcntl(STDERR_FILENO, F_GETFD) < 0 || (!open_terminal(ends) && pipe2(ends, O_CLOEXEC) != 0)) return false;
  read_end_ = above_standard(ends[0]);
  write_end_ = above_standard(ends[1]);
  return read_end_ >= 0 && write_end_ >= 0 && fcntl(read_end_, F_SETFL, O_NONBLOCK) == 0;
}

bool Relay::split() {
  sigset_t watched;
  sigset_t old_mask;
  sigfillset(&watched);
  // Job control stops both processes by itself.
  for (const int stop : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&watched, stop);
  sigprocmask(SIG_BLOCK, &watched, &old_mask);
  // While SIGCHLD is ignored, a child's status is thrown away.
  const sighandler_t old_action = std::signal(SIGCHLD, SIG_DFL);
  const pid_t relay = getpid();
  signals_ = above_standard(signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC));
  child_ = signals_ >= 0 && open_channel() ? fork() : -1;
  if (child_ > 0) return close(write_end_), true;

  if (child_ == 0) {
    // The relay cannot pass SIGKILL on, so the kernel is asked to kill the child when the relay dies.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != relay) raise(SIGKILL);
    if (is_one_file(STDOUT_FILENO, STDERR_FILENO)) dup2(write_end_, STDOUT_FILENO);
    dup2(write_end_, STDERR_FILENO);
  }
  for (const int descriptor : {read_end_, write_end_, signals_}) close(descriptor);
  std::signal(SIGCHLD, old_action);
  sigprocmask(SIG_SETMASK, &old_mask, nullptr);
  return false;
}

void Relay::handle_signals() {
  signalfd_siginfo info{};
  while (read(signals_, &info, sizeof info) == sizeof info) {
    const auto signal = static_cast<int>(info.ssi_signo);
    // A SIGPIPE that the relay caused itself is not passed on. Nor, below, is a signal from the terminal, which reaches
    // the child directly.
    if (signal == SIGCHLD || std::cmp_equal(info.ssi_pid, getpid())) continue;
    if (info.ssi_code <= 0 && !has_ended_) kill(child_, signal);
    if (interruption_ == 0 && !has_ended_ && (signal == SIGINT || signal == SIGTERM || signal == SIGHUP))
      interruption_ = signal;
    was_signalled_ = was_signalled_ || (signal != SIGCONT && signal != SIGWINCH && signal != SIGURG);
  }
  has_ended_ = has_ended_ || waitpid(child_, &status_, WNOHANG) == child_;
}

// This waits in poll and never in write, so that it can still pass signals on when the program has stopped reading.
void Relay::deliver(const char* bytes, size_t size) {
  while (size != 0) {
    pollfd waits[] = {{STDERR_FILENO, POLLOUT, 0}, {signals_, POLLIN, 0}};
    const bool is_abandoned = has_ended_ && was_signalled_;
    if (poll(waits, std::size(waits), is_abandoned ? 0 : -1) == 0) return;
    if (waits[1].revents != 0) handle_signals();
    if (waits[0].revents == 0) continue;
    const ssize_t written = write(STDERR_FILENO, bytes, size);
    // With no reader left, the child's next write fails just as it would have.
    if (written < 0 && errno == EPIPE) close(std::exchange(read_end_, -1));
    if (written < 0 && errno != EAGAIN && errno != EINTR) return;
    if (written > 0) bytes += written, size -= static_cast<size_t>(written);
  }
}

bool Relay::take_piece() {
  char piece[PIPE_BUF];
  const ssize_t size = read_end_ < 0 ? -1 : read(read_end_, piece, sizeof piece);
  if (read_end_ >= 0 && (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)))
    close(std::exchange(read_end_, -1));
  if (size <= 0) return false;
  if (output_.size() < kMaxKept) output_.append(piece, static_cast<size_t>(size));
  deliver(piece, static_cast<size_t>(size));
  return true;
}

// A process that the compiler left running may still write. It gets a relay that holds nothing else open.
void Relay::serve_stragglers() {
  if (read_end_ < 0 || fork() != 0) return;
  read_end_ = dup2(read_end_, STDIN_FILENO);
  close(STDOUT_FILENO);
  syscall(SYS_close_range, STDERR_FILENO + 1, UINT_MAX, 0);
  signals_ = -1;
  was_signalled_ = false;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (pollfd wait{read_end_, POLLIN, 0}; read_end_ >= 0; take_piece()) poll(&wait, 1, -1);
  _exit(0);
}

int Relay::run() {
  while (!has_ended_) {
    pollfd waits[] = {{read_end_, POLLIN, 0}, {signals_, POLLIN, 0}};
    poll(waits, std::size(waits), -1);
    if (waits[0].revents != 0) take_piece();
    if (waits[1].revents != 0) handle_signals();
  }
  for (int pieces = 0; pieces < kMaxPiecesAfterTheEnd && take_piece();) ++pieces;
  serve_stragglers();
  return status_;
}

void Relay::end(int status) {
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  // The relay writes no core file, which could overwrite the child's.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const int signal = WTERMSIG(status);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  _exit(128 + signal);
}

}  // namespace cuvet::interposer
