// Device queries.
#include "interposer/split/devices.h"

#include "interposer/split/callers.h"
#include "interposer/split/parts.h"

namespace cuvet::split {

CUresult count_parts(int* count) {
  const CUresult result = REAL(cuDeviceGetCount)(count);
  if (result == CUDA_SUCCESS && *count > 0) *count = visible_parts();
  return result;
}

CUresult name_of_part(char* name, int size, CUdevice device) {
  const CUresult result = REAL(cuDeviceGetName)(name, size, real_device(device));
  if (result == CUDA_SUCCESS) mark_name(name, size, device);
  return result;
}

CUresult uuid_of_part(CUuuid* uuid, CUdevice device) {
  const CUresult result = REAL(cuDeviceGetUuid_v2)(uuid, real_device(device));
  if (result == CUDA_SUCCESS) mark_uuid(uuid->bytes, device);
  return result;
}

namespace api {

CUresult cuDeviceGetCount(int* count) {
  return view() == View::kParts ? count_parts(count) : REAL(cuDeviceGetCount)(count);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  const CUresult result = REAL(cuDeviceGet)(device, view() == View::kParts ? real_device(ordinal) : ordinal);
  if (result == CUDA_SUCCESS) *device = ordinal;
  return result;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return view() == View::kParts ? name_of_part(name, size, device)
                                : REAL(cuDeviceGetName)(name, size, real_device(device));
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return view() == View::kParts ? uuid_of_part(uuid, device) : REAL(cuDeviceGetUuid_v2)(uuid, real_device(device));
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  const CUresult result = REAL(cuDeviceGetUuid)(uuid, real_device(device));
  if (result == CUDA_SUCCESS && view() == View::kParts) mark_uuid(uuid->bytes, device);
  return result;
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  const CUresult result = REAL(cuDeviceTotalMem_v2)(bytes, real_device(device));
  if (result == CUDA_SUCCESS && view() == View::kParts) *bytes = share_of(*bytes);
  return result;
}

CUresult cuDeviceGetPCIBusId(char* text, int size, CUdevice device) {
  const CUresult result = REAL(cuDeviceGetPCIBusId)(text, size, real_device(device));
  if (result == CUDA_SUCCESS && view() == View::kParts) mark_bus_id(text, size, device);
  return result;
}

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* text) {
  if (text == nullptr || view() != View::kParts) return REAL(cuDeviceGetByPCIBusId)(device, text);
  const BusAddress address = read_bus_id(text);
  const CUresult result = REAL(cuDeviceGetByPCIBusId)(device, address.real.c_str());
  if (result != CUDA_SUCCESS) return result;
  if (address.device < 0) return CUDA_ERROR_INVALID_DEVICE;
  *device = address.device;
  return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
  const CUresult result = REAL(cuDeviceCanAccessPeer)(can_access, real_device(device), real_device(peer));
  if (result == CUDA_SUCCESS) *can_access = device != peer ? 1 : 0;
  return result;
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice source, CUdevice target) {
  if (value == nullptr || source == target || !is_part(source) || !is_part(target))
    return REAL(cuDeviceGetP2PAttribute)(value, attribute, real_device(source), real_device(target));
  const bool is_yes = attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED ||
                      attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED ||
                      attribute == CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED;
  *value = is_yes ? 1 : 0;
  return CUDA_SUCCESS;
}

}  // namespace api
}  // namespace cuvet::split
