#include "interposer/watch/signals.h"

#include <sys/epoll.h>
#include <sys/select.h>

#include <csignal>
#include <cstring>

#include "interposer/support/x86_64_signals.h"
#include "interposer/watch/guards.h"

namespace cuvet::interposer {
namespace {

using Action = struct sigaction;

// These need the lock. The child of a vfork shares them with its parent, but has handlers of its own.
pid_t installed_in;
Action programs_action;

bool is_installed(const Exclusive&) { return installed_in != 0 && installed_in == getpid(); }
bool has_handler(const Action& action) { return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN; }

uint64_t first_word(const sigset_t& set) {
  uint64_t word = 0;
  std::memcpy(&word, &set, sizeof word);
  return word;
}

// Does what the kernel would have done if our handler were not there.
void hand_on(siginfo_t* info, ucontext_t* where) {
  Action action{};
  {
    const Exclusive lock;
    action = programs_action;
    if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) programs_action.sa_handler = SIG_DFL;
    if (!has_handler(action)) {
      const bool was_sent = info->si_code <= 0;
      if (was_sent && action.sa_handler == SIG_IGN) return;
      // A fault happens again when this handler returns, and then ends the process.
      CUVET_NEXT(sigaction)(SIGSEGV, &action, nullptr);
      if (was_sent) raise(SIGSEGV);
      return;
    }
    // The handler runs with SIGSEGV blocked, so a touch of a protected page would end the process.
    if ((action.sa_flags & SA_NODEFER) == 0) lift_all_guards(lock);
  }
  const uint64_t itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : uint64_t{1} << (SIGSEGV - 1);
  exchange_signal_mask(first_word(where->uc_sigmask) | first_word(action.sa_mask) | itself);
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(SIGSEGV, info, where) : action.sa_handler(SIGSEGV);
}

void on_fault(int, siginfo_t* info, void* context) {
  auto* where = static_cast<ucontext_t*>(context);
  const bool may_be_ours = (info->si_code == SEGV_ACCERR || info->si_code == SEGV_PKUERR) && !fault_is_fetch(*where);
  if (may_be_ours && resolve_fault(reinterpret_cast<uintptr_t>(info->si_addr), fault_is_write(*where), *where)) return;
  hand_on(info, where);
}

// A handler of stack overflows needs the alternate stack, so ours runs wherever the program's would.
void install(const Exclusive&) {
  Action ours{};
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO | (programs_action.sa_flags & (SA_ONSTACK | SA_RESTART));
  sigfillset(&ours.sa_mask);
  CUVET_NEXT(sigaction)(SIGSEGV, &ours, nullptr);
}

int exchange_action(const Action* wanted, Action* old) {
  const Action copy = wanted != nullptr ? *wanted : Action{};
  Action before{};
  int result = 0;
  if (const Exclusive lock; is_installed(lock)) {
    before = programs_action;
    if (wanted != nullptr) programs_action = copy, install(lock);
  } else {
    result = CUVET_NEXT(sigaction)(SIGSEGV, wanted != nullptr ? &copy : nullptr, &before);
  }
  if (old != nullptr && result == 0) *old = before;
  return result;
}

sighandler_t exchange_handler(sighandler_t handler, unsigned flags) {
  Action wanted{};
  Action old{};
  wanted.sa_handler = handler;
  wanted.sa_flags = static_cast<int>(flags);
  return exchange_action(&wanted, &old) == 0 ? old.sa_handler : SIG_ERR;
}

// The kernel kills a thread that faults while it blocks SIGSEGV, so no thread may block it.
template <class Change>
int change_mask(Change change, int how, const sigset_t* set, sigset_t* old) {
  if (set == nullptr || how == SIG_UNBLOCK) return change(how, set, old);
  sigset_t without = *set;
  sigdelset(&without, SIGSEGV);
  return change(how, &without, old);
}

// For the calls that wait under a mask of their own, with which any handler then runs.
template <class Wait>
int with_mask(const sigset_t* set, Wait wait) {
  sigset_t without{};
  if (!HostMemory({}, 0).read(reinterpret_cast<uintptr_t>(set), &without, sizeof without)) return wait(set);
  sigdelset(&without, SIGSEGV);
  return wait(&without);
}

[[gnu::constructor]] void unblock_inherited() {
  const uint64_t faults = uint64_t{1} << (SIGSEGV - 1);
  syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &faults, nullptr, sizeof faults);
}

}  // namespace

bool take_faults(const Exclusive& lock) {
  Action present{};
  if (CUVET_NEXT(sigaction)(SIGSEGV, nullptr, &present) != 0) return false;
  if (present.sa_sigaction == on_fault) return true;
  if (installed_in != 0) return false;
  installed_in = getpid();
  programs_action = present;
  install(lock);
  return true;
}

void give_faults_back(const Exclusive&) {
  Action present{};
  if (CUVET_NEXT(sigaction)(SIGSEGV, nullptr, &present) == 0 && present.sa_sigaction == on_fault)
    CUVET_NEXT(sigaction)(SIGSEGV, &programs_action, nullptr);
  installed_in = 0;
}

}  // namespace cuvet::interposer

using namespace cuvet::interposer;

#pragma GCC visibility push(default)
extern "C" {

int sigaction(int number, const Action* wanted, Action* old) noexcept {
  if (number == SIGSEGV) return exchange_action(wanted, old);
  if (wanted == nullptr) return CUVET_NEXT(sigaction)(number, wanted, old);
  Action without = *wanted;
  sigdelset(&without.sa_mask, SIGSEGV);
  return CUVET_NEXT(sigaction)(number, &without, old);
}

sighandler_t signal(int number, sighandler_t handler) noexcept {
  return number == SIGSEGV ? exchange_handler(handler, SA_RESTART) : CUVET_NEXT(signal)(number, handler);
}

// What signal() becomes in a program that is compiled as strict ISO C.
sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return number == SIGSEGV ? exchange_handler(handler, SA_RESETHAND | SA_NODEFER)
                           : CUVET_NEXT(__sysv_signal)(number, handler);
}

int sigprocmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return change_mask(CUVET_NEXT(sigprocmask), how, set, old);
}

int pthread_sigmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return change_mask(CUVET_NEXT(pthread_sigmask), how, set, old);
}

int sigsuspend(const sigset_t* set) { return with_mask(set, CUVET_NEXT(sigsuspend)); }

int pselect(int count, fd_set* readers, fd_set* writers, fd_set* others, const timespec* limit, const sigset_t* set) {
  return with_mask(
      set, [&](const sigset_t* mask) { return CUVET_NEXT(pselect)(count, readers, writers, others, limit, mask); });
}

int epoll_pwait(int descriptor, epoll_event* events, int most, int limit, const sigset_t* set) {
  return with_mask(
      set, [&](const sigset_t* mask) { return CUVET_NEXT(epoll_pwait)(descriptor, events, most, limit, mask); });
}
}
#pragma GCC visibility pop
