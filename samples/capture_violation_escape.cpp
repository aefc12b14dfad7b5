// Of three kernels in a row, the second is launched on the default stream instead of the one that is being captured. It
// runs once, too early, and the graph lacks it.
#include "samples/support.h"

int main(int argc, char** argv) {
  const Gpu gpu;
  CUstream stream = nullptr;
  CUdeviceptr input = 0;
  CUdeviceptr output = 0;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuMemAlloc(&input, kBytes));
  CHECK(cuMemAlloc(&output, kBytes));
  CHECK(cuMemsetD8(input, 0, kBytes));
  CHECK(cuCtxSynchronize());
  CUfunction fill = gpu.kernel("fill");
  CUfunction square = gpu.kernel("square");
  CUfunction increment = gpu.kernel("increment");

  void* args[] = {&input, &output};
  CUstream used = is_fixed(argc, argv) ? stream : nullptr;
  CUgraph graph = nullptr;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cuLaunchKernel(fill, kGrid, 1, 1, kBlock, 1, 1, 0, stream, args, nullptr));
  CHECK(cuLaunchKernel(square, kGrid, 1, 1, kBlock, 1, 1, 0, used, args, nullptr));  // expect: error capture-violation
  CHECK(cuLaunchKernel(increment, kGrid, 1, 1, kBlock, 1, 1, 0, stream, args + 1, nullptr));
  CHECK(cuStreamEndCapture(stream, &graph));

  CUgraphExec step = nullptr;
  CHECK(cuGraphInstantiateWithFlags(&step, graph, 0));
  CHECK(cuGraphLaunch(step, nullptr));
  CHECK(cuCtxSynchronize());

  CHECK(cuGraphExecDestroy(step));
  CHECK(cuGraphDestroy(graph));
  CHECK(cuMemFree(output));
  CHECK(cuMemFree(input));
  CHECK(cuStreamDestroy(stream));
}
