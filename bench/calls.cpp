// Single driver calls, timed in batches.
//   calls REQUESTS REPLIES   serves workers.py: reads a workload's name, and answers with nanoseconds a call
//   calls mix N              makes about N calls in the proportions of a training step, for a large trace
#include <cuda.h>
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {

// As large as a PyTorch kernel's parameters are on average.
constexpr const char* kPtx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry copy(.param .u64 to, .param .u64 from, .param .align 8 .b8 rest[400]) {
  .reg .b64 %rd<3>;
  .reg .b32 %r<2>;
  ld.param.u64 %rd1, [to];
  ld.param.u64 %rd2, [from];
  ld.global.u32 %r1, [%rd2];
  st.global.u32 [%rd1], %r1;
  ret;
})";
constexpr size_t kBlockBytes = 1 << 20;
constexpr int kBatch = 500;  // launches; more would fill the driver's queue and time the GPU

CUcontext context = nullptr;
CUfunction kernel = nullptr;
std::atomic<uint64_t> launches;

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::cerr << "a CUDA call failed with " << result << '\n';
  std::exit(1);
}

class Lane {
 public:
  Lane() {
    check(cuCtxSetCurrent(context));
    check(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
    check(cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING));
    check(cuMemAlloc(&block_, kBlockBytes));
  }
  ~Lane() {
    wait();
    launches += launched_;
    check(cuMemFree(block_));
    check(cuEventDestroy(event_));
    check(cuStreamDestroy(stream_));
  }
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  void launch() {
    CUdeviceptr to = block_ + 1024 * (++launched_ % 256);
    CUdeviceptr from = to + 512;
    std::array<uint64_t, 50> rest{launched_ % 7};
    std::array<void*, 3> arguments = {&to, &from, rest.data()};
    check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream_, arguments.data(), nullptr));
  }
  void record() const { check(cuEventRecord(event_, stream_)); }
  void wait() const { check(cuStreamSynchronize(stream_)); }
  void wait_for(const Lane& other) const { other.record(), check(cuStreamWaitEvent(stream_, other.event_, 0)); }
  void read_back() const {
    int value = 0;
    check(cuMemcpyDtoH(&value, block_ + kBlockBytes - sizeof value, sizeof value));
  }

 private:
  CUstream stream_ = nullptr;
  CUevent event_ = nullptr;
  CUdeviceptr block_ = 0;
  uint64_t launched_ = 0;
};

template <class Call>
double nanoseconds_each(int count, Call call) {
  for (int i = 0; i < count / 10; ++i) call();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / count;
}

void get_device() {
  CUdevice device = 0;
  check(cuCtxGetDevice(&device));
}

void allocate_and_free() {
  CUdeviceptr block = 0;
  check(cuMemAlloc(&block, 4096));
  check(cuMemFree(block));
}

// Some cores are faster than others, so all single-threaded workers are pinned to the same one.
void choose_processors(int threads) {
  cpu_set_t allowed;
  sched_getaffinity(getppid(), sizeof allowed, &allowed);
  for (int processor = 0; threads == 1 && CPU_COUNT(&allowed) > 1; ++processor) CPU_CLR(processor, &allowed);
  sched_setaffinity(0, sizeof allowed, &allowed);
}

// The mean time of a launch, as each of the threads sees it.
double launch_on_threads(int count) {
  constexpr int kBatches = 8;
  std::vector<double> times(static_cast<size_t>(count));
  std::barrier together(count);
  {
    std::vector<std::jthread> threads;
    threads.reserve(times.size());
    for (double& time : times) {
      threads.emplace_back([&] {
        Lane lane;
        for (int batch = 0; batch <= kBatches; ++batch) {
          together.arrive_and_wait();
          const double each = nanoseconds_each(kBatch, [&] { lane.launch(); });
          time += batch == 0 ? 0 : each / kBatches;
          lane.wait();
        }
        together.arrive_and_wait();
      });
    }
  }
  return std::accumulate(times.begin(), times.end(), 0.0) / count;
}

double measure(const std::string& workload, Lane& lane) {
  const int threads = workload == "launch-on-8-threads" ? 8 : 1;
  choose_processors(threads);
  if (workload == "getter") return nanoseconds_each(50'000, get_device);
  if (workload == "launch") return nanoseconds_each(kBatch, [&] { lane.launch(); });
  if (workload == "allocate-and-free") return nanoseconds_each(200, allocate_and_free);
  if (workload == "event-record") return nanoseconds_each(kBatch, [&] { lane.record(); });
  if (workload == "read-back") return nanoseconds_each(200, [&] { lane.read_back(); });
  return launch_on_threads(threads);
}

void serve(const char* requests_path, const char* replies_path) {
  std::ifstream requests(requests_path);
  std::ofstream replies(replies_path);
  {
    Lane lane;
    replies << 0 << '\n' << std::flush;
    for (std::string workload; std::getline(requests, workload);) {
      const double time = measure(workload, lane);
      lane.wait();
      replies << time << '\n' << std::flush;
    }
  }
  replies << launches << '\n';
}

// Each step has 270 launches among 6,000 calls, on two streams, with an allocation and a wait.
void mix(uint64_t calls) {
  Lane main;
  Lane side;
  for (uint64_t step = 0; step < calls / 6000; ++step) {
    for (int launch = 0; launch < 270; ++launch) {
      for (int getter = 0; getter < 21; ++getter) get_device();
      if (launch % 9 == 0) side.wait_for(main);
      (launch % 9 == 0 ? side : main).launch();
    }
    allocate_and_free();
    main.wait_for(side);
    main.wait();
  }
}

// Tells the recorder of tensors as PyTorch does. They are all alive at once, with a launch after every tenth.
void hold_tensors(uint64_t count) {
  constexpr int64_t kSize = 512;
  constexpr uint16_t kFirstCudaDevice = 1;
  using Report = void(CUdeviceptr, int64_t, size_t, size_t, uint16_t);
  auto* report =
      reinterpret_cast<Report*>(dlsym(RTLD_DEFAULT, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"));
  if (report == nullptr) return;
  Lane lane;
  CUdeviceptr block = 0;
  check(cuMemAlloc(&block, count * kSize));
  for (const int64_t change : {kSize, -kSize}) {
    for (uint64_t i = 0; i < count; ++i) {
      report(block + i * kSize, change, 0, 0, kFirstCudaDevice);
      if (i % 10 == 0) lane.launch();
    }
  }
  lane.wait();
  check(cuMemFree(block));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return std::cerr << "usage: calls REQUESTS REPLIES | calls mix N | calls tensors N\n", 2;
  CUmodule module = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoadData(&module, kPtx));
  check(cuModuleGetFunction(&kernel, module, "copy"));
  if (std::string(argv[1]) == "mix") {
    mix(std::strtoull(argv[2], nullptr, 10));
  } else if (std::string(argv[1]) == "tensors") {
    hold_tensors(std::strtoull(argv[2], nullptr, 10));
  } else {
    serve(argv[1], argv[2]);
  }
  check(cuModuleUnload(module));
}
