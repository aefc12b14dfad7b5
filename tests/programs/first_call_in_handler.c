// A thread makes its first CUDA call in a signal handler that has interrupted malloc. A real malloc would deadlock if
// it were entered again, and this one says so.
#include <pthread.h>
#include <signal.h>

#include "tests/programs/support.h"

void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);

static _Thread_local volatile int is_in_malloc;

void* malloc(size_t size) { return REQUIRE(!is_in_malloc), __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return REQUIRE(!is_in_malloc), __libc_calloc(count, size); }
void* realloc(void* block, size_t size) { return REQUIRE(!is_in_malloc), __libc_realloc(block, size); }

static void handle(int signal) {
  (void)signal;
  mark(1);
}

static void* be_interrupted(void* unused) {
  is_in_malloc = 1;
  raise(SIGUSR1);
  is_in_malloc = 0;
  return unused;
}

int main(void) {
  for (int taken = 0; taken < 40; ++taken) REQUIRE(pthread_key_create(&(pthread_key_t){0}, NULL) == 0);
  CHECK(cuInit(0));
  signal(SIGUSR1, handle);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, be_interrupted, NULL) == 0);
  pthread_join(thread, NULL);
}
