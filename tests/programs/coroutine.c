// coroutine BYTES: makes calls from two lines of a coroutine whose stack has that size and a guard page below it.
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/programs/support.h"

static void check_signals(void* unused) {
  (void)unused;
  sigset_t blocked;
  sigprocmask(SIG_SETMASK, NULL, &blocked);
  REQUIRE(sigismember(&blocked, SIGUSR1) && !sigismember(&blocked, SIGUSR2));
}

static void work(void) {
  for (int round = 0; round < 1000; ++round) {
    mark(1);  // the first line
    mark(2);  // the second line
  }
  check_signals(NULL);
}

int main(int count, char** words) {
  REQUIRE(count == 2);
  enum { kPage = 4096 };
  const size_t size = strtoul(words[1], NULL, 10);
  char* guard = mmap(NULL, kPage + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(guard != MAP_FAILED && mprotect(guard, kPage, PROT_NONE) == 0);
  start_cuda();
  mark(3);
  static ucontext_t outside, inside;
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = guard + kPage, .ss_size = size};
  inside.uc_link = &outside;
  sigaddset(&inside.uc_sigmask, SIGUSR1);
  makecontext(&inside, work, 0);
  swapcontext(&outside, &inside);
}
