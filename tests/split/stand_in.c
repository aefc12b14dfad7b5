// Just enough of NVML or of the CUDA runtime to test the mapping on the simulated driver, where neither starts.
#include <cuda.h>
#include <driver_types.h>

#ifdef NVML
enum { kGpus = 3, kFirstHandle = 0x100, kInvalidArgument = 2 };

int nvmlDeviceGetCount_v2(unsigned* count) { return *count = kGpus, 0; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, size_t* handle) {
  return index < kGpus ? (*handle = kFirstHandle + index, 0) : kInvalidArgument;
}
#else

static int last_error;

static int finish(int result) { return result != 0 ? last_error = result : 0; }

// Like the real runtime, it refuses to start if it is shown more devices than there are.
static int start(void) {
  static const CUuuid kTable = {"\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a\x89\x87\xd9\x39\x12\xfd\x9d\xf9"};
  static int count;
  const void* table = NULL;
  if (count == 0 && cuInit(0) == CUDA_SUCCESS) {
    cuDeviceGetCount(&count);
    cuGetExportTable(&table, &kTable);
  }
  return finish(count == 1 ? 0 : cudaErrorInitializationError);
}

static int check(int device) { return start() != 0 ? last_error : finish(device == 0 ? 0 : cudaErrorInvalidDevice); }

#ifdef PLUGIN
// Returns the device's memory as the plug-in sees it, or 0 if its runtime does not start.
size_t memory_seen(void) {
  size_t bytes = 0;
  if (check(0) == 0) cuDeviceTotalMem(&bytes, 0);
  return bytes;
}
#else
int cudaGetLastError(void) {
  const int error = last_error;
  last_error = 0;
  return error;
}

int cudaGetDeviceCount(int* count) { return *count = 1, start(); }

int cudaGetDevice(int* device) {
  if (start() != 0) return last_error;
  if (cuCtxGetDevice(device) != CUDA_SUCCESS) *device = 0;
  return check(*device);
}

int cudaSetDevice(int device) {
  CUcontext context = NULL;
  if (check(device) != 0) return last_error;
  cuDevicePrimaryCtxRetain(&context, 0);
  return finish(cuCtxSetCurrent(context));
}

int cudaDeviceGetAttribute(int* value, CUdevice_attribute attribute, int device) {
  return check(device) != 0 ? last_error : finish(cuDeviceGetAttribute(value, attribute, 0));
}

int cudaGetDeviceProperties(struct cudaDeviceProp* properties, int device) {
  if (check(device) != 0) return last_error;
  cuDeviceGetName(properties->name, sizeof properties->name, 0);
  cuDeviceGetUuid(&properties->uuid, 0);
  return finish(cuDeviceTotalMem(&properties->totalGlobalMem, 0));
}

int cudaPointerGetAttributes(struct cudaPointerAttributes* attributes, CUdeviceptr address) {
  return finish(cuPointerGetAttribute(&attributes->device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address));
}

// The library of --split-gpu does all the work of these, but a look-up finds only what the runtime has.
int cudaDeviceEnablePeerAccess(void) { return cudaErrorNotSupported; }
int cudaMemcpyPeer(void) { return cudaErrorNotSupported; }
int cudaDeviceGetDefaultMemPool(void) { return cudaErrorNotSupported; }
int cudaDeviceReset(void) { return cudaErrorNotSupported; }
#endif
#endif
