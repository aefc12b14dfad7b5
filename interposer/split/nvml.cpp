// NVML's count and handles. Every part has the real GPU's handle, so NVML's figures are those of the whole GPU.
// NVML ignores CUDA_VISIBLE_DEVICES, so its indices run over all parts.
#include <cstdlib>

#include "interposer/split/exported.h"
#include "interposer/split/parts.h"

namespace cuvet::split {
namespace {

constexpr int kNvmlInvalidArgument = 2;

int real_handle(const Library& nvml, void** handle) {
  char* end = nullptr;
  const auto index = static_cast<unsigned>(std::strtol(real_gpu(), &end, 10));
  if (*end == 0) return nvml.call("nvmlDeviceGetHandleByIndex_v2", index, handle);
  // CUDA also accepts the start of a UUID, which NVML does not.
  for (unsigned each = 0; nvml.call("nvmlDeviceGetHandleByIndex_v2", each, handle) == 0; ++each) {
    char uuid[96] = {};
    if (nvml.call("nvmlDeviceGetUUID", *handle, &uuid[0], unsigned{sizeof uuid}) == 0 &&
        std::string_view(uuid).starts_with(real_gpu()))
      return 0;
  }
  return nvml.call("nvmlDeviceGetHandleByUUID", real_gpu(), handle);
}

int nvml_count(const Library& nvml, const char* name, unsigned* count) {
  const int error = nvml.call(name, count);
  if (error != 0 || view_of(nvml.caller()) != View::kParts) return error;
  void* handle = nullptr;
  *count = real_handle(nvml, &handle) == 0 ? all_parts() : 0;
  return 0;
}

int nvml_handle(const Library& nvml, const char* name, unsigned index, void** handle) {
  if (handle == nullptr || view_of(nvml.caller()) != View::kParts) return nvml.call(name, index, handle);
  return index < static_cast<unsigned>(all_parts()) ? real_handle(nvml, handle) : kNvmlInvalidArgument;
}

int nvml_handle_on_bus(const Library& nvml, const char* name, const char* text, void** handle) {
  return nvml.call(name, text == nullptr ? text : read_bus_id(text).real.c_str(), handle);
}

}  // namespace

extern "C" {

int nvmlDeviceGetCount(unsigned* count) { return nvml_count(CALLERS_LIBRARY, "nvmlDeviceGetCount", count); }

int nvmlDeviceGetCount_v2(unsigned* count) { return nvml_count(CALLERS_LIBRARY, "nvmlDeviceGetCount_v2", count); }

int nvmlDeviceGetHandleByIndex(unsigned index, void** handle) {
  return nvml_handle(CALLERS_LIBRARY, "nvmlDeviceGetHandleByIndex", index, handle);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** handle) {
  return nvml_handle(CALLERS_LIBRARY, "nvmlDeviceGetHandleByIndex_v2", index, handle);
}

int nvmlDeviceGetHandleByPciBusId(const char* text, void** handle) {
  return nvml_handle_on_bus(CALLERS_LIBRARY, "nvmlDeviceGetHandleByPciBusId", text, handle);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* text, void** handle) {
  return nvml_handle_on_bus(CALLERS_LIBRARY, "nvmlDeviceGetHandleByPciBusId_v2", text, handle);
}

// A part's UUID differs from the real one in its last two digits only.
int nvmlDeviceGetHandleByUUID(const char* uuid, void** handle) {
  const Library nvml = CALLERS_LIBRARY;
  char own[96] = {};
  void* real = nullptr;
  const bool is_known = uuid != nullptr && real_handle(nvml, &real) == 0 &&
                        nvml.call("nvmlDeviceGetUUID", real, &own[0], unsigned{sizeof own}) == 0;
  const std::string_view text = own;
  const bool is_of_part = is_known && std::string_view(uuid).starts_with(text.substr(0, text.size() - 2));
  return nvml.call("nvmlDeviceGetHandleByUUID", is_of_part ? text.data() : uuid, handle);
}

}  // extern "C"
}  // namespace cuvet::split
