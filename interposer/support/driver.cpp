#include "interposer/support/driver.h"

#include <algorithm>

namespace cuvet::interposer {

Driver functions_of_driver(const LoadedObject& object) {
  Driver driver{object};
  driver.get_current = CUVET_DRIVER(driver, cuCtxGetCurrent).function;
  driver.get_device = CUVET_DRIVER(driver, cuCtxGetDevice);
  driver.primary_state = CUVET_DRIVER(driver, cuDevicePrimaryCtxGetState);
  driver.device_count = CUVET_DRIVER(driver, cuDeviceGetCount);
  driver.device_name = CUVET_DRIVER(driver, cuDeviceGetName);
  driver.device_uuid = CUVET_DRIVER(driver, cuDeviceGetUuid_v2);
  driver.device_attribute = CUVET_DRIVER(driver, cuDeviceGetAttribute);
  return driver;
}

// This call, unlike cuPointerGetAttribute, succeeds for an address that the driver does not know, and so logs nothing.
bool Driver::knows_address(uint64_t address) const {
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* value = &type;
  return CUVET_DRIVER(*this, cuPointerGetAttributes)(1, &wanted, &value, address) == CUDA_SUCCESS && type != 0;
}

const trace::ExportSpec* find_export(const char* symbol) {
  const std::string_view name = symbol;
  const auto found = std::ranges::lower_bound(
      trace::kExports, name, {}, [](const trace::ExportSpec& spec) { return std::string_view(spec.symbol); });
  return found != trace::kExports.end() && name == found->symbol ? &*found : nullptr;
}

}  // namespace cuvet::interposer
