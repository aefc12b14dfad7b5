// 256 threads each write several full chunks. Prints the KiB that were resident at most.
#include <pthread.h>

#include "tests/programs/support.h"

enum { kThreads = 256, kCalls = 30000 };
static pthread_barrier_t all_done;

static void* work(void* unused) {
  for (int call = 0; call < kCalls; ++call) CHECK(cuMemsetD8Async(0, 0, 0, NULL));
  pthread_barrier_wait(&all_done);
  return unused;
}

int main(void) {
  pthread_t threads[kThreads];
  pthread_barrier_init(&all_done, NULL, kThreads);
  for (int i = 0; i < kThreads; ++i) REQUIRE(pthread_create(&threads[i], NULL, work, NULL) == 0);
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  FILE* status = fopen("/proc/self/status", "r");
  REQUIRE(status != NULL);
  for (char line[200]; fgets(line, sizeof line, status) != NULL;) {
    if (strncmp(line, "VmHWM:", 6) == 0) printf("%ld\n", atol(line + 6));
  }
  fclose(status);
}
