// A request handler returns early once it has its answer, skipping the code that releases what it created.
#include "samples/support.h"

namespace {

void handle_request(const Gpu& gpu, bool fixed) {
  CUdeviceptr data = 0;
  CUstream stream = nullptr;
  CUevent done = nullptr;
  CHECK(cuMemAlloc(&data, kBytes));                        // expect: error leak
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));  // expect: error leak
  CHECK(cuEventCreate(&done, CU_EVENT_DISABLE_TIMING));    // expect: error leak

  CUfunction fill = gpu.kernel("fill");
  CUgraph graph = nullptr;
  void* args[] = {&data};
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cuLaunchKernel(fill, kGrid, 1, 1, kBlock, 1, 1, 0, stream, args, nullptr));
  CHECK(cuStreamEndCapture(stream, &graph));  // expect: error leak

  CUgraphExec executable = nullptr;
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  CHECK(cuGraphLaunch(executable, stream));
  CHECK(cuEventRecord(done, stream));
  CHECK(cuEventSynchronize(done));
  CHECK(cuGraphExecDestroy(executable));
  if (!fixed) return;

  CHECK(cuGraphDestroy(graph));
  CHECK(cuEventDestroy(done));
  CHECK(cuStreamDestroy(stream));
  CHECK(cuMemFree(data));
}

}  // namespace

int main(int argc, char** argv) {
  const Gpu gpu;
  handle_request(gpu, is_fixed(argc, argv));
}
