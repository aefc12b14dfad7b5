// 256 threads each write several full chunks. Prints the KiB that are resident before they end.
#include <pthread.h>

#include "tests/programs/support.h"

enum { kThreads = 256, kCalls = 30000 };
static pthread_barrier_t all_done, measured;

static void* work(void* unused) {
  for (int call = 0; call < kCalls; ++call) CHECK(cuMemsetD8Async(0, 0, 0, NULL));
  pthread_barrier_wait(&all_done);
  pthread_barrier_wait(&measured);
  return unused;
}

int main(void) {
  pthread_t threads[kThreads];
  pthread_barrier_init(&all_done, NULL, kThreads + 1);
  pthread_barrier_init(&measured, NULL, kThreads + 1);
  for (int i = 0; i < kThreads; ++i) REQUIRE(pthread_create(&threads[i], NULL, work, NULL) == 0);
  pthread_barrier_wait(&all_done);
  FILE* status = fopen("/proc/self/status", "r");
  REQUIRE(status != NULL);
  for (char line[200]; fgets(line, sizeof line, status) != NULL;) {
    if (strncmp(line, "VmRSS:", 6) == 0) printf("%ld\n", atol(line + 6));
  }
  fclose(status);
  pthread_barrier_wait(&measured);
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
}
