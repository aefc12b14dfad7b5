// Polls a stream as many times as its argument says, then lets the stream finish.
#include <semaphore.h>

#include "tests/programs/support.h"

static void hold(void* gate) { sem_wait(gate); }

int main(int count, char** words) {
  REQUIRE(count == 2);
  sem_t gate;
  CUstream stream;
  CUdevice device;
  sem_init(&gate, 0, 0);
  start_cuda();
  CHECK(cuStreamCreate(&stream, 0));
  CHECK(cuLaunchHostFunc(stream, hold, &gate));
  for (long left = atol(words[1]); left > 0; --left) {
    CHECK(cuCtxGetDevice(&device));
    REQUIRE(cuStreamQuery(stream) == CUDA_ERROR_NOT_READY);  // the poll
  }
  sem_post(&gate);
  CHECK(cuStreamSynchronize(stream));
  CHECK(cuStreamDestroy(stream));
}
