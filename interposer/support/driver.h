// Recognises the CUDA driver among the loaded libraries, and finds the functions that the recorder calls for itself.
#pragma once

#include <cuda.h>

#include "interposer/support/loaded_objects.h"
#include "trace/api.h"

namespace cuvet::interposer {

// The driver functions that the recorder calls for itself. Each is null if the driver lacks it.
struct Driver {
  uintptr_t base;
  CUresult (*get_current)(CUcontext*);
  CUresult (*get_device)(CUdevice*);
  CUresult (*primary_state)(CUdevice, unsigned*, int*);
  CUresult (*version)(int*);
  CUresult (*device_count)(int*);
  CUresult (*device_name)(char*, int, CUdevice);
  CUresult (*device_uuid)(CUuuid*, CUdevice);
  CUresult (*device_attribute)(int*, CUdevice_attribute, CUdevice);
  CUresult (*function_name)(const char**, uint64_t);
  CUresult (*kernel_name)(const char**, uint64_t);
  CUresult (*function_parameter)(uint64_t, size_t, size_t*, size_t*);
  CUresult (*kernel_parameter)(uint64_t, size_t, size_t*, size_t*);
  CUresult (*synchronize)(uint64_t);
  CUresult (*stream_contexts)(uint64_t, uint64_t*, uint64_t*);
  CUresult (*capture_status)(uint64_t, CUstreamCaptureStatus*);
  CUresult (*pointer_attributes)(unsigned, const CUpointer_attribute*, void**, uint64_t);
  CUresult (*register_log)(void (*)(void*, int, char*, size_t), void*, void**);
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
