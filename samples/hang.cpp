// A thread holds a lock while it waits for a stream, and a host function on that stream needs the same lock.
// sample: options --hang-timeout 2
#include <mutex>

#include "samples/support.h"

namespace {

std::mutex log_mutex;
int finished_steps = 0;

void log_step(void*) {
  const std::scoped_lock hold(log_mutex);
  ++finished_steps;
}

}  // namespace

int main(int argc, char** argv) {
  const Gpu gpu;
  CUstream stream = nullptr;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  std::unique_lock hold(log_mutex);
  CHECK(cuLaunchHostFunc(stream, log_step, nullptr));
  if (is_fixed(argc, argv)) hold.unlock();
  CHECK(cuStreamSynchronize(stream));  // expect: error hang

  CHECK(cuStreamDestroy(stream));
}
