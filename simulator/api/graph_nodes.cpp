// Adding graph nodes, and reading and changing their parameters.
#include "simulator/context.h"
#include "simulator/node_work.h"

namespace cuvet::simulator::api {
namespace {

void add(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count, Work work) {
  require(node != nullptr);
  *node = handle_of(&add_node(lookup<Graph>(graph), array_argument(after, count), std::move(work)));
}

void replace(CUgraphNode handle, Work work) {
  Node& node = lookup<Node>(handle);
  require(node.work.index() == work.index() && !is_memory_work(work) && !std::holds_alternative<Conditional>(work));
  set_work(node, std::move(work));
}

template <class T>
T& work_of(CUgraphNode node) {
  return required(std::get_if<T>(&lookup<Node>(node).work));
}

template <class Parameters>
void get_kernel_parameters(CUgraphNode node, Parameters* parameters) {
  const Launch& launch = work_of<Launch>(node);
  required(parameters) = {launch.function, launch.grid[0],      launch.grid[1],
                          launch.grid[2],  launch.block[0],     launch.block[1],
                          launch.block[2], launch.shared_bytes, lookup<Node>(node).parameter_pointers.data()};
}

}  // namespace

void cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                    CUgraphNodeParams* parameters) {
  add(node, graph, after, count, any_work(parameters));
}

void cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, const CUgraphEdgeData*,
                       std::size_t count, CUgraphNodeParams* parameters) {
  add(node, graph, after, count, any_work(parameters));
}

void cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* parameters) { replace(node, any_work(parameters)); }

void cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context,
                                    unsigned default_value, unsigned flags) {
  lookup<Graph>(graph);
  context_or_current(context);
  require(handle != nullptr && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
  Condition& condition = table<Condition>().create();
  condition.default_value = flags == CU_GRAPH_COND_ASSIGN_DEFAULT ? default_value : 0;
  *handle = reinterpret_cast<CUgraphConditionalHandle>(&condition);
}

void cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count) {
  add(node, graph, after, count, Empty{});
}

void cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                             const CUDA_KERNEL_NODE_PARAMS* parameters) {
  add(node, graph, after, count, kernel_work(parameters));
}

void cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  replace(node, kernel_work(parameters));
}

void cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                          const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  add(node, graph, after, count, kernel_work(parameters));
}

void cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  replace(node, kernel_work(parameters));
}

void cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                          const CUDA_MEMCPY3D* parameters, CUcontext) {
  add(node, graph, after, count, copy_work(parameters));
}

void cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* parameters) {
  replace(node, copy_work(parameters));
}

void cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                          const CUDA_MEMSET_NODE_PARAMS* parameters, CUcontext) {
  add(node, graph, after, count, memset_work(parameters));
}

void cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* parameters) {
  replace(node, memset_work(parameters));
}

void cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                        const CUDA_HOST_NODE_PARAMS* parameters) {
  add(node, graph, after, count, host_work(parameters));
}

void cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* parameters) {
  replace(node, host_work(parameters));
}

void cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                              const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  add(node, graph, after, count, memory_operations_work(parameters));
}

void cuGraphBatchMemOpNodeSetParams(CUgraphNode node, const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  replace(node, memory_operations_work(parameters));
}

void cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                               CUevent event) {
  add(node, graph, after, count, record_work(event));
}

void cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) { replace(node, record_work(event)); }

void cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                             CUevent event) {
  add(node, graph, after, count, wait_work(event));
}

void cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) { replace(node, wait_work(event)); }

void cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                              CUgraph child) {
  add(node, graph, after, count, child_work(child));
}

void cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                            CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  add(node, graph, after, count, allocation_work(parameters));
}

void cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                           CUdeviceptr address) {
  add(node, graph, after, count, free_work(address));
}

void cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  get_kernel_parameters(node, parameters);
  parameters->ctx = handle_of(work_of<Launch>(node).context);
}

void cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  get_kernel_parameters(node, parameters);
}

void cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* parameters) {
  required(parameters) = work_of<Copy>(node);
}

void cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* parameters) {
  required(parameters) = work_of<Memset>(node);
}

void cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* parameters) {
  required(parameters) = work_of<HostCall>(node);
}

void cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  MemoryOperations& operations = work_of<MemoryOperations>(node);
  required(parameters) = {handle_of(top_context()), static_cast<unsigned>(operations.size()), operations.data(), 0};
}

void cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  required(event) = work_of<RecordEvent>(node).event;
}

void cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  required(event) = work_of<WaitEvent>(node).event;
}

void cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  required(graph) = work_of<ChildGraph>(node).graph;
}

void cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  required(parameters) = work_of<Allocate>(node)->parameters();
}

void cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  required(address) = work_of<Free>(node).address;
}

}  // namespace cuvet::simulator::api
