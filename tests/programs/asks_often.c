// Repeats the getters that take a stream or five arguments, prints each answer, and at last asks about a dead stream.
#include "tests/programs/support.h"

static void ask_about(CUstream stream) {
  for (int turn = 0; turn < 3; ++turn) {
    CUstreamCaptureStatus status;
    CHECK(cuStreamIsCapturing(stream, &status));  // expect: error use-after-destroy
    printf("%d\n", status);
  }
}

int main(void) {
  CUmodule module;
  CUfunction kernel;
  start_cuda();
  CHECK(cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k(){ret;}"));
  CHECK(cuModuleGetFunction(&kernel, module, "k"));
  for (int turn = 0; turn < 12; ++turn) {
    int blocks;
    CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, kernel, 128 << turn / 6, 16, turn / 3 % 2));
    printf("%d\n", blocks);
  }
  CHECK(cuModuleUnload(module));

  CUstream stream;
  CUgraph graph;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  ask_about(stream);
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  ask_about(stream);
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphDestroy(graph));
  CHECK(cuStreamDestroy(stream));
  fflush(stdout);
  ask_about(stream);
}
