// The device functions of the shared CUDA runtime. The runtime knows one device, and works in whichever context is
// current. What it cannot do for a part is done here with recorded driver calls, so that the trace has the program's
// own device numbers. The functions that only need a number mapped are generated.
#include <driver_types.h>

#include <algorithm>
#include <array>
#include <utility>

#include "interposer/split/blocks.h"
#include "interposer/split/contexts.h"
#include "interposer/split/exported.h"

namespace cuvet::split {
namespace {

// An error of our own, for cudaGetLastError. The runtime has the driver's numbers for the errors that can come here.
thread_local int last_error;

int finish(int result) { return result != cudaSuccess ? last_error = result : result; }

// Starts the runtime, and lets it refuse a number that names no device.
int check_device(const Library& runtime, int device) {
  int value = 0;
  return runtime.call("cudaDeviceGetAttribute", &value, cudaDevAttrWarpSize, real_device(device));
}

// Like the runtime, this retains a primary context once and never releases it.
int open_primary(const Library& runtime, int device, CUcontext& context) {
  static constinit std::array<std::atomic<CUcontext>, kMaxParts> retained{};
  context = is_part(device) ? retained[device].load() : nullptr;
  if (context != nullptr && context == active_primary(device)) return cudaSuccess;
  if (const int error = check_device(runtime, device)) return error;
  const CUresult result = RECORDED(cuDevicePrimaryCtxRetain)(&context, device);
  if (result == CUDA_SUCCESS) retained[device] = context;
  return finish(result);
}

int set_device(const Library& runtime, int device) {
  if (device == 0 || !is_part(device)) return runtime.call("cudaSetDevice", device);
  CUcontext context = nullptr;
  if (const int error = open_primary(runtime, device, context)) return error;
  return finish(RECORDED(cuCtxSetCurrent)(context));
}

int get_device(const Library& runtime, int* device) {
  const int error = runtime.call("cudaGetDevice", device);
  if (error == cudaSuccess) *device = part_of(current_context());
  return error;
}

// A thread that has chosen no device gets device 0.
int ensure_context(const Library& runtime) {
  int device = 0;
  if (const int error = get_device(runtime, &device)) return error;
  if (current_context() != nullptr) return cudaSuccess;
  CUcontext context = nullptr;
  if (const int error = open_primary(runtime, 0, context)) return error;
  return finish(RECORDED(cuCtxSetCurrent)(context));
}

// The struct's layout depends on the runtime's version, but all versions begin like this.
struct PropertiesStart {
  char name[256];
  char uuid[16];
  char luid[8];
  unsigned luid_mask;
  size_t memory;
};
static_assert(offsetof(PropertiesStart, memory) == offsetof(cudaDeviceProp, totalGlobalMem));

int get_properties(const Library& runtime, const char* name, PropertiesStart* properties, int device) {
  if (const int error = runtime.call(name, properties, real_device(device))) return error;
  mark_name(properties->name, sizeof properties->name, device);
  mark_uuid(properties->uuid, device);
  properties->memory = share_of(properties->memory);
  return cudaSuccess;
}

int get_stream_device(const Library& runtime, const char* name, CUstream stream, int* device) {
  const int error = runtime.call(name, stream, device);
  if (error == cudaSuccess) *device = part_of(stream);
  return error;
}

template <class Change>
int change_peer(const Library& runtime, int peer, Change change) {
  CUcontext context = nullptr;
  if (const int error = ensure_context(runtime)) return error;
  if (peer == part_of(current_context())) return finish(cudaErrorInvalidDevice);
  if (const int error = open_primary(runtime, peer, context)) return error;
  return finish(change(context));
}

template <class Copy>
int copy_between(const Library& runtime, int target_device, int source_device, Copy copy) {
  CUcontext target = nullptr;
  CUcontext source = nullptr;
  if (const int error = ensure_context(runtime)) return error;
  if (const int error = open_primary(runtime, target_device, target)) return error;
  if (const int error = open_primary(runtime, source_device, source)) return error;
  return finish(copy(target, source));
}

// `stream` is empty for a synchronous copy. The driver's function is looked up only once the runtime has loaded it.
template <class... Stream>
int copy_peer(const Library& runtime, const char* name, CUdeviceptr to, int to_device, CUdeviceptr from,
              int from_device, size_t size, Stream... stream) {
  using Copy = CUresult(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t, Stream...);
  return copy_between(runtime, to_device, from_device, [&](CUcontext target, CUcontext source) {
    if (size == 0) return CUDA_SUCCESS;
    return reinterpret_cast<Copy*>(interposer::first_symbol(name))(to, target, from, source, size, stream...);
  });
}

// The runtime counts in elements where an array takes part, and the driver always in bytes.
size_t element_size(const Library& runtime, cudaArray_t array) {
  cudaChannelFormatDesc format{};
  cudaExtent extent{};
  unsigned flags = 0;
  if (array == nullptr || runtime.call("cudaArrayGetInfo", &format, &extent, &flags, array) != cudaSuccess) return 1;
  return static_cast<size_t>(format.x + format.y + format.z + format.w) / 8;
}

template <class... Stream>
int copy_peer_3d(const Library& runtime, const char* name, const cudaMemcpy3DPeerParms* copy, Stream... stream) {
  using Copy = CUresult(const CUDA_MEMCPY3D_PEER*, Stream...);
  if (copy == nullptr) return finish(cudaErrorInvalidValue);
  return copy_between(runtime, copy->dstDevice, copy->srcDevice, [&](CUcontext target, CUcontext source) {
    const size_t from_element = element_size(runtime, copy->srcArray);
    const size_t to_element = element_size(runtime, copy->dstArray);
    const CUDA_MEMCPY3D_PEER peer{
        .srcXInBytes = copy->srcPos.x * from_element,
        .srcY = copy->srcPos.y,
        .srcZ = copy->srcPos.z,
        .srcMemoryType = copy->srcArray != nullptr ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE,
        .srcDevice = reinterpret_cast<CUdeviceptr>(copy->srcPtr.ptr),
        .srcArray = reinterpret_cast<CUarray>(copy->srcArray),
        .srcContext = source,
        .srcPitch = copy->srcPtr.pitch,
        .srcHeight = copy->srcPtr.ysize,
        .dstXInBytes = copy->dstPos.x * to_element,
        .dstY = copy->dstPos.y,
        .dstZ = copy->dstPos.z,
        .dstMemoryType = copy->dstArray != nullptr ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE,
        .dstDevice = reinterpret_cast<CUdeviceptr>(copy->dstPtr.ptr),
        .dstArray = reinterpret_cast<CUarray>(copy->dstArray),
        .dstContext = target,
        .dstPitch = copy->dstPtr.pitch,
        .dstHeight = copy->dstPtr.ysize,
        .WidthInBytes = copy->extent.width * std::max(from_element, to_element),
        .Height = copy->extent.height,
        .Depth = copy->extent.depth};
    return reinterpret_cast<Copy*>(interposer::first_symbol(name))(&peer, stream...);
  });
}

}  // namespace

extern "C" {

int cudaGetLastError() {
  const int own = std::exchange(last_error, cudaSuccess);
  const int error = CALLERS_LIBRARY.call("cudaGetLastError");
  return error != cudaSuccess ? error : own;
}

int cudaPeekAtLastError() {
  const int error = CALLERS_LIBRARY.call("cudaPeekAtLastError");
  return error != cudaSuccess ? error : last_error;
}

int cudaGetDeviceCount(int* count) {
  const int error = CALLERS_LIBRARY.call("cudaGetDeviceCount", count);
  if (error == cudaSuccess) *count = visible_parts();
  return error;
}

int cudaGetDevice(int* device) { return get_device(CALLERS_LIBRARY, device); }

int cudaSetDevice(int device) { return set_device(CALLERS_LIBRARY, device); }

int cudaSetValidDevices(int* devices, int count) {
  const Library runtime = CALLERS_LIBRARY;
  if (devices == nullptr || count <= 0) return runtime.call("cudaSetValidDevices", devices, count);
  for (const int device : std::span(devices, count)) {
    if (const int error = check_device(runtime, device)) return error;
  }
  return current_context() == nullptr && devices[0] != 0 ? set_device(runtime, devices[0]) : cudaSuccess;
}

int cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  const Library runtime = CALLERS_LIBRARY;
  if (device == 0 || !is_part(device)) return runtime.call("cudaInitDevice", device, device_flags, flags);
  CUcontext context = nullptr;
  if (const int error = open_primary(runtime, device, context); error != cudaSuccess || flags == 0) return error;
  return finish(RECORDED(cuDevicePrimaryCtxSetFlags_v2)(device, device_flags & ~cudaDeviceMapHost));
}

int cudaSetDeviceFlags(unsigned flags) {
  const Library runtime = CALLERS_LIBRARY;
  int device = 0;
  if (get_device(runtime, &device) != cudaSuccess || device == 0) return runtime.call("cudaSetDeviceFlags", flags);
  return finish(RECORDED(cuDevicePrimaryCtxSetFlags_v2)(device, flags & ~cudaDeviceMapHost));
}

// The runtime would start the context again at its next use, which does not come through here. So that is done now.
int cudaDeviceReset() {
  const Library runtime = CALLERS_LIBRARY;
  int device = 0;
  if (get_device(runtime, &device) != cudaSuccess || device == 0) return runtime.call("cudaDeviceReset");
  if (const int error = finish(RECORDED(cuDevicePrimaryCtxReset_v2)(device))) return error;
  return set_device(runtime, device);
}

int cudaGetDeviceProperties(PropertiesStart* properties, int device) {
  return get_properties(CALLERS_LIBRARY, "cudaGetDeviceProperties", properties, device);
}

int cudaGetDeviceProperties_v2(PropertiesStart* properties, int device) {
  return get_properties(CALLERS_LIBRARY, "cudaGetDeviceProperties_v2", properties, device);
}

int cudaDeviceGetPCIBusId(char* text, int size, int device) {
  const int error = CALLERS_LIBRARY.call("cudaDeviceGetPCIBusId", text, size, real_device(device));
  if (error == cudaSuccess) mark_bus_id(text, size, device);
  return error;
}

int cudaDeviceGetByPCIBusId(int* device, const char* text) {
  if (const int error = check_device(CALLERS_LIBRARY, 0)) return error;
  return finish(RECORDED(cuDeviceGetByPCIBusId)(device, text));
}

int cudaStreamGetDevice(CUstream stream, int* device) {
  return get_stream_device(CALLERS_LIBRARY, "cudaStreamGetDevice", stream, device);
}

int cudaStreamGetDevice_ptsz(CUstream stream, int* device) {
  return get_stream_device(CALLERS_LIBRARY, "cudaStreamGetDevice_ptsz", stream, device);
}

int cudaPointerGetAttributes(cudaPointerAttributes* attributes, CUdeviceptr address) {
  const int error = CALLERS_LIBRARY.call("cudaPointerGetAttributes", attributes, address);
  if (error == cudaSuccess && attributes->device == 0) attributes->device = part_of_pointer(address);
  return error;
}

int cudaDeviceGetDefaultMemPool(CUmemoryPool* pool, int device) {
  if (const int error = check_device(CALLERS_LIBRARY, device)) return error;
  return finish(RECORDED(cuDeviceGetDefaultMemPool)(pool, device));
}

int cudaDeviceGetMemPool(CUmemoryPool* pool, int device) {
  if (const int error = check_device(CALLERS_LIBRARY, device)) return error;
  return finish(RECORDED(cuDeviceGetMemPool)(pool, device));
}

int cudaDeviceSetMemPool(int device, CUmemoryPool pool) {
  if (const int error = check_device(CALLERS_LIBRARY, device)) return error;
  return finish(RECORDED(cuDeviceSetMemPool)(device, pool));
}

int cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  if (const int error = check_device(CALLERS_LIBRARY, device)) return error;
  return finish(RECORDED(cuDeviceCanAccessPeer)(can_access, device, peer));
}

int cudaDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, int source, int target) {
  if (const int error = check_device(CALLERS_LIBRARY, source)) return error;
  return finish(RECORDED(cuDeviceGetP2PAttribute)(value, attribute, source, target));
}

int cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return change_peer(CALLERS_LIBRARY, peer,
                     [&](CUcontext context) { return RECORDED(cuCtxEnablePeerAccess)(context, flags); });
}

int cudaDeviceDisablePeerAccess(int peer) {
  return change_peer(CALLERS_LIBRARY, peer,
                     [](CUcontext context) { return RECORDED(cuCtxDisablePeerAccess)(context); });
}

int cudaMemcpyPeer(CUdeviceptr to, int to_device, CUdeviceptr from, int from_device, size_t size) {
  return copy_peer(CALLERS_LIBRARY, "cuMemcpyPeer", to, to_device, from, from_device, size);
}

int cudaMemcpyPeerAsync(CUdeviceptr to, int to_device, CUdeviceptr from, int from_device, size_t size,
                        CUstream stream) {
  return copy_peer(CALLERS_LIBRARY, "cuMemcpyPeerAsync", to, to_device, from, from_device, size, stream);
}

int cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* copy) {
  return copy_peer_3d(CALLERS_LIBRARY, "cuMemcpy3DPeer", copy);
}

int cudaMemcpy3DPeer_ptds(const cudaMemcpy3DPeerParms* copy) {
  return copy_peer_3d(CALLERS_LIBRARY, "cuMemcpy3DPeer_ptds", copy);
}

int cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, CUstream stream) {
  return copy_peer_3d(CALLERS_LIBRARY, "cuMemcpy3DPeerAsync", copy, stream);
}

int cudaMemcpy3DPeerAsync_ptsz(const cudaMemcpy3DPeerParms* copy, CUstream stream) {
  return copy_peer_3d(CALLERS_LIBRARY, "cuMemcpy3DPeerAsync_ptsz", copy, stream);
}

}  // extern "C"
}  // namespace cuvet::split
