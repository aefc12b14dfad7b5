#include "tests/conformance/harness.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

namespace cuvet::conformance {

const char* const kPtx = R"(
.version 8.0
.target sm_75
.address_size 64
.visible .global .align 4 .u32 answer = 42;
.visible .entry store(.param .u64 out) {
  .reg .b64 %rd<3>;
  ld.param.u64 %rd1, [out];
  cvta.to.global.u64 %rd2, %rd1;
  st.global.u32 [%rd2], 1;
  ret;
}
.visible .entry store_if_below(.param .u64 out, .param .u32 count) {
  .reg .b64 %rd<5>;
  .reg .b32 %r<3>;
  .reg .pred %p;
  ld.param.u64 %rd1, [out];
  ld.param.u32 %r1, [count];
  mov.u32 %r2, %tid.x;
  setp.ge.s32 %p, %r2, %r1;
  @%p bra done;
  cvta.to.global.u64 %rd2, %rd1;
  mul.wide.s32 %rd3, %r2, 4;
  add.s64 %rd4, %rd2, %rd3;
  st.global.u32 [%rd4], 1;
done:
  ret;
}
.visible .entry store_if_set(.param .u64 out) {
  .reg .b64 %rd<3>;
  .reg .pred %p;
  ld.param.u64 %rd1, [out];
  setp.eq.s64 %p, %rd1, 0;
  cvta.to.global.u64 %rd2, %rd1;
  @!%p st.global.u32 [%rd2], 1;
  @%p ret;
  ret;
}
.visible .entry ignore(.param .u64 unused) { ret; }
.visible .entry mixed(.param .u8 a, .param .align 8 .b8 b[24], .param .u32 c) .maxntid 128, 1, 1 { ret; }
.visible .entry stop() { trap; }
)";

namespace {

struct Block {
  const char* name;
  void (*body)();
};

// Shared with the parent, which learns from it where a block died.
struct Progress {
  Check last;
  bool is_inside_check;
  bool has_dangled;
  bool is_simulated;
  int checks;
  int failures;
};

Progress* progress = nullptr;

std::vector<Block>& blocks() {
  static std::vector<Block> all;
  return all;
}

const char* base_name(const char* path) { return path == nullptr ? "" : basename(path); }

[[noreturn]] void run_in_child(const Block& block, Progress& shared) {
  constexpr unsigned kSecondsUntilHung = 120;
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  alarm(kSecondsUntilHung);
  progress = &shared;
  block.body();
  std::exit(0);
}

bool has_passed(const Block& block, const Progress& end, int status) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  // The real driver may survive such a call with a corrupt heap, and crash only as the process exits.
  const bool crashed_as_expected =
      end.is_simulated
          ? end.is_inside_check && end.last.expected == kSegfault && end.last.is_dangling && signal == SIGSEGV
          : (end.is_inside_check ? end.last.is_dangling : end.has_dangled) && (signal == SIGSEGV || signal == SIGABRT);
  if (status != 0 && !crashed_as_expected) {
    std::printf("%s:%d: wait status %d at or after %s\n", base_name(end.last.file), end.last.line, status,
                end.last.text);
  }
  const bool passed = (status == 0 || crashed_as_expected) && end.failures == 0 && end.checks > 0;
  if (!passed) std::printf("FAILED %s\n", block.name);
  return passed;
}

int run(const std::vector<Block>& chosen) {
  auto* shared = static_cast<Progress*>(
      mmap(nullptr, chosen.size() * sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (shared == MAP_FAILED) return 2;
  const auto most_running = static_cast<std::size_t>(std::clamp(sysconf(_SC_NPROCESSORS_ONLN), 2L, 12L));
  std::map<pid_t, std::size_t> running;
  std::size_t passed = 0;
  int checks = 0;
  for (std::size_t next = 0; next < chosen.size() || !running.empty();) {
    if (next < chosen.size() && running.size() < most_running) {
      const pid_t child = fork();
      if (child < 0) return 2;
      if (child == 0) run_in_child(chosen[next], shared[next]);
      running[child] = next++;
      continue;
    }
    int status = 0;
    const auto finished = running.extract(wait(&status));
    if (finished.empty()) return 2;
    passed += has_passed(chosen[finished.mapped()], shared[finished.mapped()], status) ? 1 : 0;
    checks += shared[finished.mapped()].checks;
  }
  std::printf("%zu of %zu blocks passed, with %d checks\n", passed, chosen.size(), checks);
  return passed == chosen.size() ? 0 : 1;
}

}  // namespace

bool add_block(const char* name, void (*body)()) noexcept {
  blocks().push_back({name, body});
  return true;
}

void begin_check(const Check& check) {
  progress->last = check;
  progress->is_inside_check = true;
  progress->has_dangled = progress->has_dangled || check.is_dangling;
  ++progress->checks;
}

void end_check(const Check& check, long long actual) {
  progress->is_inside_check = false;
  if (check.is_dangling && !progress->is_simulated ? actual != CUDA_SUCCESS : actual == check.expected) return;
  ++progress->failures;
  std::printf("%s:%d: %s is %lld, not %lld\n", base_name(check.file), check.line, check.text, actual, check.expected);
}

Session::Session() {
  alignas(4096) static int buffer[2048];
  pageable = buffer;
  OK(cuInit(0));
  char name[64] = {};
  OK(cuDeviceGetName(name, sizeof name, 0));
  progress->is_simulated = std::strstr(name, "cuvet simulated") == name;
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoadData(&module, kPtx));
  function = function_named(module, "store");
  stream = new_stream();
  event = new_event();
  memory = allocate(4096);
  OK(cuMemAllocHost(reinterpret_cast<void**>(&pinned), 4096));
}

CUresult Session::launch(CUdeviceptr address, CUstream on) const {
  void* parameters[] = {&address};
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, on, parameters, nullptr);
}

CUDA_KERNEL_NODE_PARAMS Session::kernel_node(void** parameters) const {
  return {function, 1, 1, 1, 1, 1, 1, 0, parameters};
}

CUcontext new_context(CUdevice device) {
  CUcontext context = nullptr;
#if CUDA_VERSION >= 13000
  OK(cuCtxCreate(&context, nullptr, 0, device));
#else
  OK(cuCtxCreate(&context, 0, device));
#endif
  return context;
}

CUstream new_stream(unsigned flags) {
  CUstream stream = nullptr;
  OK(cuStreamCreate(&stream, flags));
  return stream;
}

CUevent new_event() {
  CUevent event = nullptr;
  OK(cuEventCreate(&event, 0));
  return event;
}

CUgraph new_graph() {
  CUgraph graph = nullptr;
  OK(cuGraphCreate(&graph, 0));
  return graph;
}

CUgraphExec instantiate(CUgraph graph, unsigned long long flags) {
  CUgraphExec executable = nullptr;
  OK(cuGraphInstantiate(&executable, graph, flags));
  return executable;
}

CUdeviceptr allocate(std::size_t size) {
  CUdeviceptr address = 0;
  OK(cuMemAlloc(&address, size));
  return address;
}

CUdeviceptr allocate_async(std::size_t size, CUstream stream) {
  CUdeviceptr address = 0;
  OK(cuMemAllocAsync(&address, size, stream));
  return address;
}

CUfunction function_named(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  OK(cuModuleGetFunction(&function, module, name));
  return function;
}

CUmemAllocationProp memory_on(CUdevice device) {
  return {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
}

int read_int(CUdeviceptr address) {
  int value = -1;
  OK(cuMemcpyDtoH(&value, address, sizeof value));
  return value;
}

}  // namespace cuvet::conformance

int main(int argc, char** argv) {
  using namespace cuvet::conformance;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<Block> chosen = blocks();
  std::erase_if(chosen, [&](const Block& block) {
    return argc > 1 &&
           std::none_of(argv + 1, argv + argc, [&](const char* part) { return std::strstr(block.name, part); });
  });
  if (chosen.empty()) std::puts("No block has such a name");
  return chosen.empty() ? 2 : run(chosen);
}
