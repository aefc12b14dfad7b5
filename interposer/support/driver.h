// Recognises the CUDA driver among the loaded libraries, and finds the functions that the recorder calls for itself.
#pragma once

#include <cuda.h>

#include "interposer/support/loaded_objects.h"
#include "trace/api.h"

namespace cuvet::interposer {

// A function of the driver, looked up on the spot and typed as in cuda.h. The call is not recorded.
#define CUVET_DRIVER(driver, name) (driver).object.function<decltype(name)>(CUVET_SYMBOL_OF(name))

struct Driver {
  LoadedObject object;
  CUresult (*get_current)(CUcontext*);  // kept, since every recorded call needs it
  // The library of --split-gpu replaces these with its own.
  OptionalFunction<decltype(cuCtxGetDevice)> get_device;
  OptionalFunction<decltype(cuDevicePrimaryCtxGetState)> primary_state;
  OptionalFunction<decltype(cuDeviceGetCount)> device_count;
  OptionalFunction<decltype(cuDeviceGetName)> device_name;
  OptionalFunction<decltype(cuDeviceGetUuid_v2)> device_uuid;
  OptionalFunction<decltype(cuDeviceGetAttribute)> device_attribute;

  // Whether the address lies in memory that the driver has allocated or registered.
  [[nodiscard]] bool knows_address(uint64_t address) const;
};

Driver functions_of_driver(const LoadedObject& object);

// The first function of this name that libcuvet.so exports, or null.
const trace::ExportSpec* find_export(const char* symbol);

inline bool is_driver(const LoadedObject& object) {
  return !object.is_cuvet() && object.symbol("cuInit") != nullptr && object.symbol("cuCtxGetCurrent") != nullptr;
}

// Whether a name looks like a driver function's: "cu" and a capital.
inline bool looks_like_driver_name(const char* name) {
  return name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

}  // namespace cuvet::interposer
