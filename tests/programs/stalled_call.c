// Holds a thread at one instruction of a CUDA call, as the scheduler might, until Python has shut down.
#include <semaphore.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/programs/support.h"

enum { kTrapFlag = 0x100, kNeverStalled = 3 };

static sem_t stalled, released, returned;
static volatile long steps_left;

static void on_step(int signal, siginfo_t* about, void* context) {
  (void)signal, (void)about;
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  if (--steps_left != 0) return;
  registers[REG_EFL] &= ~kTrapFlag;
  sem_post(&stalled);
  sem_wait(&released);
}

static void finish_call(void) {
  sem_post(&released);
  sem_wait(&returned);
}

void prepare(void) {
  sem_init(&stalled, 0, 0), sem_init(&released, 0, 0), sem_init(&returned, 0, 0);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
}

void wait_until_stalled(void) { sem_wait(&stalled); }

// The first turns take the recorder's slow paths.
void stall_at(long step) {
  enum { kTurns = 3 };
  start_cuda();
  REQUIRE(atexit(finish_call) == 0);
  steps_left = step;
  for (long turn = 1; turn <= kTurns; ++turn) {
    __asm__ volatile("pushf; or %0, (%%rsp); popf" : : "r"(turn == kTurns ? (long)kTrapFlag : 0) : "cc", "memory");
    CHECK(cuStreamSynchronize(NULL));
    __asm__ volatile("pushf; andq %0, (%%rsp); popf" : : "i"(~kTrapFlag) : "cc", "memory");
  }
  if (steps_left > 0) _exit(kNeverStalled);
  sem_post(&returned);
  while (1) pause();
}
