// Executable graphs. A launch runs the steps one after another on its stream.
#include <algorithm>

#include "simulator/capture.h"
#include "simulator/context.h"
#include "simulator/memory.h"
#include "simulator/node_work.h"

namespace cuvet::simulator::api {
namespace {

using Steps = std::vector<Step>;

Step* find_step(Steps& steps, std::uint64_t node_id) {
  for (Step& step : steps) {
    if (step.node_id == node_id) return &step;
    for (Steps& child : step.children) {
      if (Step* inner = find_step(child, node_id)) return inner;
    }
  }
  return nullptr;
}

Step& step_of(CUgraphExec executable, CUgraphNode node) {
  return required(find_step(lookup<Executable>(executable).steps, lookup<Node>(node).id));
}

Step& switchable_step(CUgraphExec executable, CUgraphNode node) {
  Step& step = step_of(executable, node);
  const CUgraphNodeType type = type_of(step.work);
  require(type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMSET);
  return step;
}

// The exit steps, in the order in which their nodes were created.
std::vector<std::size_t> exits_of(const Steps& steps) {
  std::vector<std::size_t> exits;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].is_exit) exits.push_back(index);
  }
  std::sort(exits.begin(), exits.end(),
            [&](std::size_t a, std::size_t b) { return steps[a].node_id < steps[b].node_id; });
  return exits;
}

using Changes = std::vector<std::pair<Step*, const Step*>>;

// Pairs the exit steps first, and then each pair's dependencies in the order of their edges.
CUgraphExecUpdateResult compare(Steps& current, const Steps& wanted, Changes& changes) {
  constexpr auto kOtherShape = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  std::vector<const Step*> partners(current.size());
  const auto match = [&](const std::vector<std::size_t>& ours, const std::vector<std::size_t>& theirs) {
    return std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(), [&](std::size_t our, std::size_t their) {
      if (partners[our] == nullptr) partners[our] = &wanted[their];
      return partners[our] == &wanted[their];
    });
  };
  if (current.size() != wanted.size() || !match(exits_of(current), exits_of(wanted))) return kOtherShape;
  // Going backwards, each step has been paired through one that depends on it.
  for (std::size_t index = current.size(); index-- > 0;) {
    Step& step = current[index];
    const Step& partner = *partners[index];
    if (!match(step.dependencies, partner.dependencies)) return kOtherShape;
    if (step.work.index() != partner.work.index()) return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    if (step.children.size() != partner.children.size()) return kOtherShape;
    for (std::size_t child = 0; child < step.children.size(); ++child) {
      const CUgraphExecUpdateResult inner = compare(step.children[child], partner.children[child], changes);
      if (inner != CU_GRAPH_EXEC_UPDATE_SUCCESS) return inner;
    }
    changes.emplace_back(&step, &partner);
  }
  return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

// Steps go on answering to the nodes that they were instantiated from, and stay disabled if they are.
CUgraphExecUpdateResult take_work(Steps& current, const Steps& wanted) {
  Changes changes;
  const CUgraphExecUpdateResult result = compare(current, wanted, changes);
  if (result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return result;
  for (const auto& [step, partner] : changes) step->work = partner->work;
  return result;
}

void replace(CUgraphExec executable, CUgraphNode node, Work work) {
  Step& step = step_of(executable, node);
  require(step.work.index() == work.index() && !is_memory_work(work) && !std::holds_alternative<Conditional>(work));
  if (const auto* child = std::get_if<ChildGraph>(&work))
    require(take_work(step.children[0], steps_of(lookup<Graph>(child->graph))) == CU_GRAPH_EXEC_UPDATE_SUCCESS);
  step.work = std::move(work);
}

void run(Stream& stream, const Steps& steps) {
  for (const Step& step : steps) {
    if (step.enabled) execute(stream, step.work);
    const auto* conditional = std::get_if<Conditional>(&step.work);
    const std::size_t chosen = conditional != nullptr ? conditional->chosen : 0;
    if (chosen < step.children.size()) run(stream, step.children[chosen]);
  }
}

// A capture takes a memset unchecked, and memory may have been freed since a node was made.
void check_ranges(const Steps& steps) {
  for (const Step& step : steps) {
    if (const auto* memset = std::get_if<Memset>(&step.work)) check(*memset, true);
    if (const auto* copy = std::get_if<Copy>(&step.work)) check(*copy, true);
    for (const Steps& child : step.children) check_ranges(child);
  }
}

void check_allocations_are_free(const Executable& executable) {
  if ((executable.flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0) return;
  for (const Step& step : executable.steps) {
    const auto* allocation = std::get_if<Allocate>(&step.work);
    if (allocation != nullptr && find_block((*allocation)->parameters().dptr)->live) {
      fail(CUDA_ERROR_INVALID_VALUE, "An allocation from the graph's last launch has not been freed");
    }
  }
}

}  // namespace

void cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph graph_handle, unsigned long long flags) {
  current_context();
  Graph& graph = lookup<Graph>(graph_handle);
  require(handle != nullptr && flags < 2ULL * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
  require(graph.instance.expired() && !graph.is_child, CUDA_ERROR_NOT_SUPPORTED);
  Steps steps = steps_of(graph);
  check_ranges(steps);
  Executable& executable = table<Executable>().create();
  executable.steps = std::move(steps);
  executable.flags = flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
  if (graph.has_unique_nodes()) graph.instance = executable.instance = std::make_shared<const bool>();
  *handle = handle_of(&executable);
}

void cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* failed_node, char* log,
                           std::size_t log_size) {
  set_optional(failed_node, nullptr);
  if (log_size > 0) set_optional(log, '\0');
  api::cuGraphInstantiateWithFlags(executable, graph, 0);
}

void cuGraphUpload(CUgraphExec handle, CUstream stream_handle) {
  Stream& stream = stream_of(stream_handle);
  Executable& executable = lookup<Executable>(handle);
  refuse_while_capturing(stream);
  executable.last_use = submit(stream, {.after = {executable.last_use}});
}

void cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  required(parameters).hErrNode_out = nullptr;
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  api::cuGraphInstantiateWithFlags(executable, graph, parameters->flags);
  if ((parameters->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) != 0)
    api::cuGraphUpload(*executable, parameters->hUploadStream);
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

void cuGraphExecDestroy(CUgraphExec executable) { table<Executable>().destroy(lookup<Executable>(executable)); }

void cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  required(flags) = lookup<Executable>(executable).flags;
}

void cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
  Stream& stream = stream_of(stream_handle);
  Executable& executable = lookup<Executable>(handle);
  refuse_while_capturing(stream);
  check_allocations_are_free(executable);
  submit(stream, {.after = {executable.last_use}});
  run(stream, executable.steps);
  executable.last_use = stream.lane->tail();
}

void cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode* failed_node,
                       CUgraphExecUpdateResult* result) {
  set_optional(failed_node, nullptr);
  required(result) = CU_GRAPH_EXEC_UPDATE_ERROR;
  Steps& current = lookup<Executable>(executable).steps;
  const Steps wanted = steps_of(lookup<Graph>(graph));
  *result = take_work(current, wanted);
  require(*result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
}

void cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  required(info).errorFromNode = nullptr;
  api::cuGraphExecUpdate(executable, graph, &info->errorNode, &info->result);
}

void cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  switchable_step(executable, node).enabled = enabled != 0;
}

void cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* enabled) {
  required(enabled) = switchable_step(executable, node).enabled ? 1 : 0;
}

void cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams* parameters) {
  replace(executable, node, any_work(parameters));
}

void cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                       const CUDA_KERNEL_NODE_PARAMS* parameters) {
  replace(executable, node, kernel_work(parameters));
}

void cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                    const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  replace(executable, node, kernel_work(parameters));
}

void cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D* parameters,
                                    CUcontext) {
  replace(executable, node, copy_work(parameters));
}

void cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* parameters,
                                    CUcontext) {
  replace(executable, node, memset_work(parameters));
}

void cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_HOST_NODE_PARAMS* parameters) {
  replace(executable, node, host_work(parameters));
}

void cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  replace(executable, node, memory_operations_work(parameters));
}

void cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  replace(executable, node, record_work(event));
}

void cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  replace(executable, node, wait_work(event));
}

void cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child) {
  replace(executable, node, child_work(child));
}

// No graph memory is cached here, so there is none to give back.
void cuDeviceGraphMemTrim(CUdevice device) { device_at(device); }

}  // namespace cuvet::simulator::api
