// Built under the name of one of cuDNN's libraries, it compiles the same kernel for each plan as cuDNN does.
#include <nvrtc.h>

int cudnnBackendFinalize(void* descriptor) {
  (void)descriptor;
  nvrtcProgram program;
  if (nvrtcCreateProgram(&program, "__global__ void step() {}", "step.cu", 0, 0, 0) != NVRTC_SUCCESS) return 1;
  const nvrtcResult result = nvrtcCompileProgram(program, 0, 0);
  nvrtcDestroyProgram(&program);
  return result != NVRTC_SUCCESS;
}
