#include "interposer/support/driver.h"

#include <algorithm>

namespace cuvet::interposer {

Driver functions_of_driver(const LoadedObject& object) {
  Driver driver{object.base()};
  const auto find = [&]<class Function>(Function*& pointer, const char* name) {
    pointer = reinterpret_cast<Function*>(object.symbol(name));
  };
  find(driver.get_current, "cuCtxGetCurrent");
  find(driver.get_device, "cuCtxGetDevice");
  find(driver.primary_state, "cuDevicePrimaryCtxGetState");
  find(driver.version, "cuDriverGetVersion");
  find(driver.device_count, "cuDeviceGetCount");
  find(driver.device_name, "cuDeviceGetName");
  find(driver.device_uuid, "cuDeviceGetUuid_v2");
  find(driver.device_attribute, "cuDeviceGetAttribute");
  find(driver.function_name, "cuFuncGetName");
  find(driver.kernel_name, "cuKernelGetName");
  find(driver.function_parameter, "cuFuncGetParamInfo");
  find(driver.kernel_parameter, "cuKernelGetParamInfo");
  find(driver.synchronize, "cuStreamSynchronize");
  find(driver.stream_contexts, "cuStreamGetCtx_v2");
  find(driver.capture_status, "cuStreamIsCapturing");
  find(driver.pointer_attributes, "cuPointerGetAttributes");
  find(driver.register_log, "cuLogsRegisterCallback");
  return driver;
}

const trace::ExportSpec* find_export(const char* symbol) {
  const std::string_view name = symbol;
  const auto found = std::ranges::lower_bound(
      trace::kExports, name, {}, [](const trace::ExportSpec& spec) { return std::string_view(spec.symbol); });
  return found != trace::kExports.end() && name == found->symbol ? &*found : nullptr;
}

}  // namespace cuvet::interposer
