// libcuvet_split.so shows one GPU as several devices. It is preloaded for --split-gpu only. The recorder calls it in
// place of the driver, so the trace has the devices that the program saw.
#include <algorithm>

#include "interposer/split/callers.h"
#include "interposer/split/contexts.h"
#include "interposer/split/devices.h"
#include "interposer/split/wrappers.h"
#include "interposer/support/split_link.h"

namespace cuvet::split {
namespace {

const void* driver_function(const char* symbol) {
  const auto all = driver_wrappers();
  const auto found = std::ranges::lower_bound(all, std::string_view(symbol), {}, &Wrapper::symbol);
  return found != all.end() && found->symbol == symbol ? found->function : nullptr;
}

void* exported_function(const char* symbol) {
  return interposer::find_object([](const LoadedObject& object) { return object.is_cuvet(); }).symbol(symbol);
}

void show_parts(interposer::Driver& driver) {
  driver.get_device = {current_part};
  driver.primary_state = {primary_state};
  driver.device_count = {count_parts};
  driver.device_name = {name_of_part};
  driver.device_uuid = {uuid_of_part};
  driver.device_attribute = {
      reinterpret_cast<decltype(&cuDeviceGetAttribute)>(const_cast<void*>(driver_function("cuDeviceGetAttribute")))};
}

}  // namespace

extern "C" const interposer::SplitLink cuvet_split_link;
constinit const interposer::SplitLink cuvet_split_link{driver_function, exported_function, show_parts, note_caller,
                                                       forget_addresses};

}  // namespace cuvet::split
