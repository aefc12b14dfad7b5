// Every form of kernel launch.
#include <cuda.h>

#include <algorithm>

#include "analyzer/decode/parts.h"

namespace cuvet::decode {
namespace {

using trace::read_as;
using trace::Role;

Launch start_launch(const trace::Call& call, uint64_t function, size_t index = 0) {
  if (index >= call.launches.size()) return {function};
  return {function, call.launches[index].kernel, call.bytes(call.launches[index].bytes)};
}

// The structs that describe a launch share these members' names.
template <class Parameters>
Launch with_shape(Launch launch, const Parameters& from) {
  launch.grid = {from.gridDimX, from.gridDimY, from.gridDimZ};
  launch.block = {from.blockDimX, from.blockDimY, from.blockDimZ};
  launch.shared_bytes = from.sharedMemBytes;
  return launch;
}

void apply_attributes(trace::Bytes attributes, Launch& launch) {
  for (size_t i = 0; i < attributes.size() / sizeof(CUlaunchAttribute); ++i) {
    const auto [id, padding, value] = read_as<CUlaunchAttribute>(attributes, i);
    // A programmatic event fires early too, but the kernel that waits for it then waits for the rest by itself.
    if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) launch.end_event = word(value.programmaticEvent.event);
    if (id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) launch.start_event = word(value.launchCompletionEvent.event);
    if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
      launch.is_device_updatable = value.deviceUpdatableKernelNode.deviceUpdatable != 0;
  }
}

}  // namespace

Launch Launch::kept() const {
  Launch copy = *this;
  if (own_bytes != nullptr || arguments.empty()) return copy;
  copy.own_bytes = std::make_shared<const std::vector<uint8_t>>(arguments.begin(), arguments.end());
  copy.arguments = *copy.own_bytes;
  return copy;
}

Launch decode_kernel_node(const trace::Call& call, trace::Bytes parameters) {
  const auto node = read_as<CUDA_KERNEL_NODE_PARAMS_v2>(parameters);
  return with_shape(start_launch(call, node.func != nullptr ? word(node.func) : word(node.kern)), node).kept();
}

void decode_launch(const trace::Call& call, int grid_field, std::vector<Action>& actions) {
  const std::string_view type = type_of(call, Role::kParameters);
  Launch launch = start_launch(call, call.number(Role::kKernel));
  launch.library_call = call.library_call;
  if (type == "CUDA_LAUNCH_PARAMS[]") {
    const auto list = trace::read_all<CUDA_LAUNCH_PARAMS>(call.bytes(Role::kParameters));
    actions.assign(std::max<size_t>(list.size(), 1), {});
    for (size_t i = 0; i < list.size(); ++i) {
      const uint64_t function = word(list[i].function);
      launch = with_shape(start_launch(call, function, i), list[i]);
      launch.joins_before = (call.number(Role::kFlags) & CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC) == 0;
      launch.joins_after = (call.number(Role::kFlags) & CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC) == 0;
      actions[i] = {launch, named_stream(word(list[i].hStream), *call.function), {{Kind::kFunction, function}}};
    }
    return;
  }
  if (type == "CUlaunchConfig") {
    const auto config = read_as<CUlaunchConfig>(call.bytes(Role::kParameters));
    launch = with_shape(std::move(launch), config);
    apply_attributes(bytes_named(call, "attrs"), launch);
    actions.front().stream = named_stream(word(config.hStream), *call.function);
  } else if (grid_field != trace::kNoField) {
    const auto at = [&](int offset) { return static_cast<uint32_t>(call.value(grid_field + offset).number); };
    launch.grid = {at(0), at(1), at(2)};
    launch.block = {at(3), at(4), at(5)};
    launch.shared_bytes = at(6);
  }
  actions.front().operation = std::move(launch);
}

}  // namespace cuvet::decode
