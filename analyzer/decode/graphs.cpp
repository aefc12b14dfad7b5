// Calls that capture, build, change and launch graphs.
#include <cuda.h>

#include "analyzer/decode/parts.h"

namespace cuvet::decode {
namespace {

using trace::Bytes;
using trace::CallClass;
using trace::read_all;
using trace::read_as;
using trace::Role;

Action kernel_work(const trace::Call& call, Bytes parameters) {
  const Launch launch = decode_kernel_node(call, parameters);
  return {launch, 0, {{Kind::kFunction, launch.function}}};
}

Action copy_work(Bytes parameters) {
  Action action;
  Transfer copy = decode_copy_3d(parameters, action.handles);
  copy.is_async = true;
  action.operation = std::move(copy);
  return action;
}

Action memset_work(Bytes parameters) {
  const auto node = read_as<CUDA_MEMSET_NODE_PARAMS>(parameters);
  const Range range{node.dst, node.width * node.elementSize, Access::kWrite, true, node.height, node.pitch};
  return {Transfer{Transfer::Form::kMemset, {range}, true}};
}

Action event_work(uint64_t event, bool waits) {
  return {waits ? Operation(WaitEvent{event}) : RecordEvent{event}, 0, {{Kind::kEvent, event}}};
}

Action any_work(const trace::Call& call, Bytes before, Bytes after) {
  if (before.size() < sizeof(CUgraphNodeParams)) return {Marker{}};
  const auto node = read_as<CUgraphNodeParams>(before);
  constexpr size_t kUnion = offsetof(CUgraphNodeParams, kernel);
  switch (node.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return kernel_work(call, before.subspan(kUnion));
    case CU_GRAPH_NODE_TYPE_MEMCPY: return copy_work(before.subspan(offsetof(CUgraphNodeParams, memcpy.copyParams)));
    case CU_GRAPH_NODE_TYPE_MEMSET: return memset_work(before.subspan(kUnion));
    case CU_GRAPH_NODE_TYPE_HOST: return {HostFunction{}};
    case CU_GRAPH_NODE_TYPE_GRAPH: return {LaunchGraph{{Kind::kGraph, word(node.graph.graph)}}};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return event_work(word(node.eventWait.event), true);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return event_work(word(node.eventRecord.event), false);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return {decode_allocation_node(call, after.subspan(std::min(kUnion, after.size())))};
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return {Free{MemoryKind::kPool, node.free.dptr}};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL: return {Marker{.signals = true}};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT: return {WaitUnseen{}};
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: return {WaitUnseen{.signals = true}};
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return {Conditional{read_all<uint64_t>(bytes_named(call, "phGraph_out"))}};
    default: return {Marker{}};
  }
}

Action node_work(const trace::Call& call) {
  const std::string_view type = type_of(call, Role::kParameters);
  const Bytes parameters = call.bytes(Role::kParameters);
  const uint64_t value = call.number(Role::kParameters);
  if (type == "CUgraphNodeParams") return any_work(call, parameters, bytes_named(call, "nodeParams_after"));
  if (type.starts_with("CUDA_KERNEL_NODE_PARAMS")) return kernel_work(call, parameters);
  if (type == "CUDA_MEMCPY3D") return copy_work(parameters);
  if (type == "CUDA_MEMSET_NODE_PARAMS") return memset_work(parameters);
  if (type == "CUDA_HOST_NODE_PARAMS") return {HostFunction{}};
  if (type == "CUDA_MEM_ALLOC_NODE_PARAMS")
    return {decode_allocation_node(call, bytes_named(call, "nodeParams_after"))};
  if (type == "CUdeviceptr") return {Free{MemoryKind::kPool, value}};
  if (type == "CUgraph") return {LaunchGraph{{Kind::kGraph, value}}};
  if (type == "CUevent") return event_work(value, call.function->variant == trace::Variant::kWait);
  if (type == "CUDA_EXT_SEM_WAIT_NODE_PARAMS") return {WaitUnseen{}};
  if (type.starts_with("CUDA_BATCH_MEM_OP_NODE_PARAMS")) return {WaitUnseen{.signals = true}};
  return {Marker{.signals = type == "CUDA_EXT_SEM_SIGNAL_NODE_PARAMS"}};
}

// From CUDA 12.9 a parent can take over its child graph, which the program then must not destroy.
bool moves_child([[maybe_unused]] const trace::Call& call) {
#if CUDA_VERSION >= 12090
  if (type_of(call, Role::kParameters) != "CUgraphNodeParams") return false;
  const auto node = read_as<CUgraphNodeParams>(call.bytes(Role::kParameters));
  return node.type == CU_GRAPH_NODE_TYPE_GRAPH && node.graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
#else
  return false;
#endif
}

// A programmatic edge counts as a full one, since the kernel at its end waits for the other by itself.
std::vector<Dependency> dependencies_of(const trace::Call& call) {
  const Bytes edges =
      bytes_named(call, call.function->call_class == CallClass::kEditEdges ? "edgeData" : "dependencyData");
  std::vector<Dependency> dependencies;
  for (const uint64_t node : read_all<uint64_t>(call.bytes(Role::kDependencies))) {
    const auto edge = read_as<CUgraphEdgeData>(edges, dependencies.size());
    dependencies.push_back({node, edge.type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT &&
                                      edge.from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER});
  }
  return dependencies;
}

Operation decode_copy_graph(const trace::Call& call, Action& action) {
  const auto parameters = read_as<CUDA_GRAPH_INSTANTIATE_PARAMS>(call.bytes(Role::kParameters));
  if ((parameters.flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) != 0)
    action.stream = named_stream(word(parameters.hUploadStream), *call.function);
  const uint64_t flags = parameters.flags | call.number(Role::kFlags);
  return CopyGraph{.target = handle_of(call, Role::kTarget),
                   .source = call.number(Role::kGraph),
                   .frees_on_launch = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0,
                   .launches_from_device = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0};
}

bool makes_device_updatable(const trace::Call& call) {
  return call.number(Role::kName) == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
         read_as<CUlaunchAttributeValue>(call.bytes(Role::kValue)).deviceUpdatableKernelNode.deviceUpdatable != 0;
}

}  // namespace

Operation decode_graph_call(const trace::Call& call, Action& action) {
  using Change = EditNode::Change;
  const trace::Variant variant = call.function->variant;
  const uint64_t graph = call.number(Role::kGraph);
  const uint64_t node = call.number(Role::kNode);
  const auto nodes = [&] { return read_all<uint64_t>(call.bytes(Role::kNode)); };
  const auto work = [&] { return std::make_shared<const Action>(node_work(call)); };
  switch (call.function->call_class) {
    case CallClass::kBeginCapture:
      return BeginCapture{static_cast<uint32_t>(call.number(Role::kFlags)), graph, dependencies_of(call)};
    case CallClass::kEndCapture: return EndCapture{call.number(Role::kTarget)};
    case CallClass::kUpdateCapture:
      return UpdateCapture{dependencies_of(call), call.number(Role::kFlags) == CU_STREAM_SET_CAPTURE_DEPENDENCIES};
    case CallClass::kGetter:
      if (variant != trace::Variant::kCapture || call.number(Role::kValue) != CU_STREAM_CAPTURE_STATUS_ACTIVE) break;
      return InspectCapture{graph, nodes()};
    case CallClass::kAddNode: return AddNode{graph, node, dependencies_of(call), work(), moves_child(call)};
    case CallClass::kSetNode: return EditNode{Change::kSetWork, graph, node, work()};
    case CallClass::kSetNodeAttribute:
      if (!makes_device_updatable(call)) break;
      return EditNode{Change::kMakeDeviceUpdatable, 0, node};
    case CallClass::kEnableNode:
      return EditNode{call.number(Role::kValue) != 0 ? Change::kEnable : Change::kDisable, graph, node};
    case CallClass::kRemoveNode: return EditNode{Change::kRemove, 0, node};
    case CallClass::kListNodes:
      return ListNodes{graph, node != 0 ? std::vector{node} : nodes(), call.number(Role::kFrom),
                       variant == trace::Variant::kRoots};
    case CallClass::kEditEdges:
      return EditEdges{graph, dependencies_of(call), nodes(), variant == trace::Variant::kAdd};
    case CallClass::kCopyGraph: return decode_copy_graph(call, action);
    case CallClass::kUpdateGraph: return CopyGraph{handle_of(call, Role::kTarget), graph, true};
    case CallClass::kUploadGraph: return UploadGraph{handle_of(call, Role::kTarget)};
    case CallClass::kLaunchGraph: return LaunchGraph{handle_of(call, Role::kTarget)};
    default: break;
  }
  return Other{};
}

}  // namespace cuvet::decode
