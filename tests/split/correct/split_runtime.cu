// Uses the runtime's device functions on every device that it finds, and checks each answer.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace {

constexpr int kCount = 256;
constexpr size_t kBytes = kCount * sizeof(int);
int failures = 0;

void expect(bool holds, const char* text, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s (last error: %s)\n", line, text, cudaGetErrorName(cudaGetLastError()));
  ++failures;
}
#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == cudaSuccess)

__global__ void add(int* data, int amount) { data[threadIdx.x] += amount; }

int first_of(const int* data) {
  int value = -1;
  OK(cudaMemcpy(&value, data, sizeof value, cudaMemcpyDefault));
  return value;
}

int device_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.device;
}

int current() {
  int device = -1;
  OK(cudaGetDevice(&device));
  return device;
}

int* filled_on(int device, int value) {
  int* data = nullptr;
  OK(cudaSetDevice(device));
  OK(cudaMalloc(&data, kBytes));
  OK(cudaMemset(data, 0, kBytes));
  add<<<1, kCount>>>(data, value);
  OK(cudaDeviceSynchronize());
  return data;
}

void use_pools(int device) {
  cudaMemPool_t pools[2] = {};
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  OK(cudaDeviceGetDefaultMemPool(&pools[0], device));
  OK(cudaMemPoolCreate(&pools[1], &properties));
  for (cudaMemPool_t pool : pools) {
    int* data = nullptr;
    uint64_t used = 0;
    OK(cudaDeviceSetMemPool(device, pool));
    OK(cudaMallocAsync(&data, kBytes, nullptr));
    OK(cudaMemsetAsync(data, 0, kBytes));
    add<<<1, kCount>>>(data, 3);
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    EXPECT(used >= kBytes && device_of(data) == device && first_of(data) == 3);
    OK(cudaFreeAsync(data, nullptr));
  }
  OK(cudaDeviceSynchronize());
  OK(cudaMemPoolDestroy(pools[1]));
}

void use_managed(int device) {
  int* data = nullptr;
  OK(cudaMallocManaged(&data, kBytes));
  std::memset(data, 0, kBytes);
#if CUDART_VERSION >= 13000
  OK(cudaMemAdvise(data, kBytes, cudaMemAdviseSetPreferredLocation, {cudaMemLocationTypeDevice, device}));
  OK(cudaMemPrefetchAsync(data, kBytes, {cudaMemLocationTypeDevice, device}, 0));
#else
  OK(cudaMemAdvise(data, kBytes, cudaMemAdviseSetPreferredLocation, device));
  OK(cudaMemPrefetchAsync(data, kBytes, device));
#endif
  add<<<1, kCount>>>(data, 4);
  OK(cudaDeviceSynchronize());
  EXPECT(data[0] == 4);
  OK(cudaFree(data));
}

void use_device(int device) {
  int* data = filled_on(device, device + 1);
  EXPECT(current() == device && device_of(data) == device && first_of(data) == device + 1);
  std::thread([] { EXPECT(current() == 0); }).join();

  cudaDeviceProp properties{};
  size_t available = 0;
  size_t total = 0;
  char bus[32] = {};
  int found = -1;
  OK(cudaGetDeviceProperties(&properties, device));
  OK(cudaMemGetInfo(&available, &total));
  EXPECT(total == properties.totalGlobalMem && available < total);
  OK(cudaDeviceGetPCIBusId(bus, sizeof bus, device));
  OK(cudaDeviceGetByPCIBusId(&found, bus));
  EXPECT(found == device);
  std::printf("device %d: %s\n", device, properties.name);

  use_pools(device);
  use_managed(device);
  OK(cudaFree(data));
}

void use_peers() {
  int* data[] = {filled_on(0, 10), filled_on(1, 20)};
  int can_access = 0;
  OK(cudaMemcpyPeer(data[1], 1, data[0], 0, kBytes));
  EXPECT(first_of(data[1]) == 10);
  OK(cudaDeviceCanAccessPeer(&can_access, 1, 0));
  EXPECT(can_access == 1);
  OK(cudaDeviceEnablePeerAccess(0, 0));
  EXPECT(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
  EXPECT(cudaGetLastError() == cudaErrorPeerAccessAlreadyEnabled && cudaGetLastError() == cudaSuccess);
  add<<<1, kCount>>>(data[0], 1);
  OK(cudaMemcpyPeerAsync(data[1], 1, data[0], 0, kBytes));
  EXPECT(first_of(data[1]) == 11);

  add<<<1, kCount>>>(data[0], 1);
  cudaMemcpy3DPeerParms copy{};
  copy.srcPtr = {data[0], kBytes, kBytes, 1};
  copy.dstPtr = {data[1], kBytes, kBytes, 1};
  copy.dstDevice = 1;
  copy.extent = {kBytes, 1, 1};
  OK(cudaMemcpy3DPeer(&copy));
  EXPECT(first_of(data[1]) == 12);
  OK(cudaDeviceDisablePeerAccess(0));
  for (int* each : data) OK(cudaFree(each));
}

}  // namespace

int main() {
  int count = 0;
  OK(cudaGetDeviceCount(&count));
  EXPECT(cudaSetDevice(count) == cudaErrorInvalidDevice && cudaGetLastError() == cudaErrorInvalidDevice);
  for (int device = count - 1; device >= 0; --device) use_device(device);
  if (count > 1) use_peers();
  OK(cudaDeviceReset());
  use_device(count - 1);
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
