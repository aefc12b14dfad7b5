// long_run: obeys the commands on its standard input, one a line, and answers each with "done".
//   work COUNT   that many rounds of steady work, in bursts that a checker can keep up with
//   free         frees a block twice
//   pile         allocates a block in each of many steps, and keeps them all
//   refuse       asks for more memory than there is, and does without
//   idle         starts a thread that polls an event for a moment, and then sleeps for good
//   block        starts a thread that waits for a stream which does not finish
//   unblock      lets that stream finish
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "tests/programs/support.h"

static sem_t ready, gate;
static CUdeviceptr data;

static void work(long rounds) {
  for (long round = 1; round <= rounds; ++round) {
    CHECK(cuMemsetD8Async(data, (unsigned char)round, 64, NULL));
    if (round % 5000 == 0) usleep(20000);
  }
}

static void free_twice(void) {
  CUdeviceptr block;
  CHECK(cuMemAlloc(&block, 64));
  CHECK(cuMemFree(block));
  REQUIRE(cuMemFree(block) != CUDA_SUCCESS);  // the second free
}

static void pile_up(void) {
  for (int step = 0; step < 500; ++step) {
    CUdeviceptr block;
    CHECK(cuMemAlloc(&block, 1 << 20));  // the pile
    CHECK(cuCtxSynchronize());
  }
}

static void hold(void* unused) {
  (void)unused;
  sem_wait(&gate);
}

static void* poll_and_sleep(void* unused) {
  start_cuda();
  for (int turn = 0; turn < 100; ++turn) CHECK(cuStreamQuery(CU_STREAM_PER_THREAD));
  sem_post(&ready);
  for (;;) pause();
  return unused;
}

static void* wait_for_ever(void* unused) {
  CUstream stream;
  start_cuda();
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuLaunchHostFunc(stream, hold, NULL));
  sem_post(&ready);
  cuStreamSynchronize(stream);  // the endless wait
  return unused;
}

static void start_thread(void* (*run)(void*)) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
  sem_wait(&ready);
}

int main(void) {
  sem_init(&ready, 0, 0);
  sem_init(&gate, 0, 0);
  start_cuda();
  CHECK(cuMemAlloc(&data, 64));
  for (char line[64]; fgets(line, sizeof line, stdin) != NULL;) {
    CUdeviceptr huge;
    if (strncmp(line, "work ", 5) == 0) work(strtol(line + 5, NULL, 10));
    if (is(line, "free\n")) free_twice();
    if (is(line, "pile\n")) pile_up();
    if (is(line, "refuse\n")) REQUIRE(cuMemAlloc(&huge, (size_t)1 << 50) == CUDA_ERROR_OUT_OF_MEMORY);
    if (is(line, "idle\n")) start_thread(poll_and_sleep);
    if (is(line, "block\n")) start_thread(wait_for_ever);
    if (is(line, "unblock\n")) sem_post(&gate);
    puts("done");
    fflush(stdout);
  }
  CHECK(cuMemFree(data));
}
