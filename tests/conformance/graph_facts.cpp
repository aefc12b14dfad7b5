// Graphs built by hand, executable graphs and graph allocations.
#include <initializer_list>

#include "tests/conformance/harness.h"

namespace cuvet::conformance {

static CUDA_MEMSET_NODE_PARAMS memset_of(CUdeviceptr address, unsigned value) { return {address, 0, value, 4, 1, 1}; }

static CUgraphNode add_memset(const Session& s, CUgraph graph, CUdeviceptr address, unsigned value) {
  CUgraphNode node = nullptr;
  const CUDA_MEMSET_NODE_PARAMS parameters = memset_of(address, value);
  OK(cuGraphAddMemsetNode(&node, graph, nullptr, 0, &parameters, s.context));
  return node;
}

static CUresult add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to) {
#if CUDA_VERSION >= 13000
  return cuGraphAddDependencies(graph, &from, &to, nullptr, 1);
#else
  return cuGraphAddDependencies(graph, &from, &to, 1);
#endif
}

static int run_and_read(const Session& s, CUgraphExec executable) {
  OK(cuGraphLaunch(executable, s.stream));
  return read_int(s.memory);
}

// If the last node is disabled, driver 580 can let a later copy overtake the nodes before it when the GPU is busy.
static int run_wait_and_read(const Session& s, CUgraphExec executable) {
  OK(cuGraphLaunch(executable, s.stream));
  OK(cuCtxSynchronize());
  return read_int(s.memory);
}

template <class Body>
static CUgraph capture(const Session& s, Body body) {
  CUgraph graph = nullptr;
  OK(cuStreamBeginCapture(s.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  body();
  OK(cuStreamEndCapture(s.stream, &graph));
  return graph;
}

BLOCK(graph_order_and_node_updates) {
  Session s;
  CUgraph graph = new_graph();
  CUgraphNode last = add_memset(s, graph, s.memory, 2);
  CUgraphNode first = add_memset(s, graph, s.memory, 1);
  OK(add_edge(graph, first, last));
  IS(add_edge(graph, first, last), CUDA_ERROR_INVALID_VALUE);
  IS(add_edge(graph, first, first), CUDA_ERROR_INVALID_VALUE);
  IS(add_edge(new_graph(), last, first), CUDA_ERROR_INVALID_VALUE);
  CUgraphExec executable = instantiate(graph);
  IS(run_and_read(s, executable), 2);

  CUDA_MEMSET_NODE_PARAMS changed = memset_of(s.memory, 3);
  OK(cuGraphMemsetNodeSetParams(last, &changed));
  IS(run_and_read(s, executable), 2);
  CUgraphExecUpdateResultInfo update{};
  OK(cuGraphExecUpdate(executable, graph, &update));
  IS(run_and_read(s, executable), 3);
  changed.value = 4;
  OK(cuGraphExecMemsetNodeSetParams(executable, last, &changed, s.context));
  IS(run_and_read(s, executable), 4);
  OK(cuGraphNodeSetEnabled(executable, last, 0));
  IS(run_wait_and_read(s, executable), 1);

  CUgraphNode late = add_memset(s, graph, s.memory, 5);
  IS(cuGraphExecMemsetNodeSetParams(executable, late, &changed, s.context), CUDA_ERROR_INVALID_VALUE);
  IS(cuGraphExecUpdate(executable, graph, &update), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  IS(update.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
  CUgraphExec cyclic = nullptr;
  OK(add_edge(graph, last, first));
  IS(cuGraphInstantiate(&cyclic, graph, 0), CUDA_ERROR_INVALID_VALUE);
  changed.width = 5000;
  IS(cuGraphAddMemsetNode(&late, graph, nullptr, 0, &changed, s.context), CUDA_ERROR_INVALID_VALUE);
  OK(cuGraphDestroy(graph));
  IS(run_wait_and_read(s, executable), 1);
}

BLOCK(child_graphs_and_clones) {
  Session s;
  CUgraph inner = new_graph();
  CUgraph outer = new_graph();
  CUgraph clone = nullptr, embedded = nullptr;
  CUgraphNode child = nullptr, cloned = nullptr, host = nullptr;
  CUgraphNodeType type{};
  add_memset(s, inner, s.memory, 6);
  OK(cuGraphAddChildGraphNode(&child, outer, nullptr, 0, inner));
  OK(cuGraphChildGraphNodeGetGraph(child, &embedded));
  HOLDS(embedded != inner);
  OK(cuGraphDestroy(inner));
  int calls = 0;
  CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_HOST};
  parameters.host = {[](void* count) { ++*static_cast<int*>(count); }, &calls};
#if CUDA_VERSION >= 13000
  OK(cuGraphAddNode(&host, outer, &child, nullptr, 1, &parameters));
#else
  OK(cuGraphAddNode(&host, outer, &child, 1, &parameters));
#endif
  OK(cuGraphClone(&clone, outer));
  OK(cuGraphNodeFindInClone(&cloned, child, clone));
  OK(cuGraphNodeGetType(cloned, &type));
  IS(type, CU_GRAPH_NODE_TYPE_GRAPH);
  IS(run_and_read(s, instantiate(clone)), 6);
  IS(calls, 1);
  IS(cuGraphDestroy(embedded), CUDA_ERROR_INVALID_VALUE);
}

static CUresult add_node(CUgraph graph, CUgraphNodeParams& parameters) {
  CUgraphNode node = nullptr;
#if CUDA_VERSION >= 13000
  return cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters);
#else
  return cuGraphAddNode(&node, graph, nullptr, 0, &parameters);
#endif
}

#if CUDA_VERSION >= 12090
BLOCK(moved_child_graphs) {
  Session s;
  CUgraph parent = new_graph(), child = new_graph();
  CUgraphNode node = add_memset(s, child, s.memory, 1);
  CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_GRAPH};
  parameters.graph = {child, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE};
  OK(add_node(parent, parameters));
  CUDA_MEMSET_NODE_PARAMS changed = memset_of(s.memory, 2);
  OK(cuGraphMemsetNodeSetParams(node, &changed));
  CUgraphExec executable = instantiate(parent);
  IS(run_and_read(s, executable), 2);
  changed.value = 3;
  OK(cuGraphExecMemsetNodeSetParams(executable, node, &changed, s.context));
  IS(run_and_read(s, executable), 3);
  IS(cuGraphInstantiate(&executable, child, 0), CUDA_ERROR_NOT_SUPPORTED);
  IS(add_node(new_graph(), parameters), CUDA_ERROR_NOT_SUPPORTED);
  IS(cuGraphDestroy(child), CUDA_ERROR_INVALID_VALUE);
}
#endif

#if CUDA_VERSION >= 12080
BLOCK(conditional_nodes) {
  Session s;
  for (const auto type : {CU_GRAPH_COND_TYPE_IF, CU_GRAPH_COND_TYPE_SWITCH}) {
    CUgraph graph = new_graph(), clone = nullptr;
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    parameters.conditional = {0, type, 2, nullptr, s.context};
    OK(cuGraphConditionalHandleCreate(&parameters.conditional.handle, graph, s.context, 1,
                                      CU_GRAPH_COND_ASSIGN_DEFAULT));
    OK(add_node(graph, parameters));
    const CUgraph* bodies = parameters.conditional.phGraph_out;
    for (const unsigned body : {0, 1}) add_memset(s, bodies[body], s.memory, 10 + body);
    IS(run_and_read(s, instantiate(graph)), type == CU_GRAPH_COND_TYPE_IF ? 10 : 11);
    CUgraphExec second = nullptr;
    IS(cuGraphInstantiate(&second, graph, 0), CUDA_ERROR_NOT_SUPPORTED);
    IS(cuGraphClone(&clone, graph), CUDA_ERROR_NOT_SUPPORTED);
    IS(cuGraphDestroy(bodies[0]), CUDA_ERROR_INVALID_VALUE);
  }
}
#endif

BLOCK(an_update_pairs_exit_nodes_in_the_order_of_their_creation) {
  Session s;
  CUgraph first = new_graph(), second = new_graph();
  CUgraphNode old_nodes[4], new_nodes[4];
  for (const unsigned i : {0, 1, 2, 3}) old_nodes[i] = add_memset(s, first, s.memory + 4ULL * i, 1);
  for (const unsigned i : {3, 2, 1, 0}) new_nodes[i] = add_memset(s, second, s.memory + 4ULL * i, 2);
  for (const unsigned i : {0, 2}) {
    OK(add_edge(first, old_nodes[i], old_nodes[i + 1]));
    OK(add_edge(second, new_nodes[i], new_nodes[i + 1]));
  }
  CUgraphExec executable = instantiate(first);
  CUgraphExecUpdateResultInfo update{};
  OK(cuGraphExecUpdate(executable, second, &update));
  OK(cuGraphNodeSetEnabled(executable, old_nodes[0], 0));
  OK(cuMemsetD32(s.memory, 0, 4));
  IS(run_and_read(s, executable), 2);
  IS(read_int(s.memory + 8), 0);
}

BLOCK(captured_nodes_are_listed_in_the_order_of_their_creation) {
  Session s;
  CUstream side = new_stream();
  CUgraph graph = capture(s, [&] {
    OK(cuEventRecord(s.event, s.stream));
    OK(cuStreamWaitEvent(side, s.event, 0));
    for (const unsigned value : {0, 1, 2, 3})
      OK(cuMemsetD32Async(s.memory, value, 1, value % 3 == 0 ? side : s.stream));
    OK(cuMemsetD32Async(s.memory, 9, 0, side));
    OK(cuMemcpyDtoDAsync(s.memory, s.memory + 64, 0, side));
    OK(cuEventRecord(s.event, side));
    OK(cuStreamWaitEvent(s.stream, s.event, 0));
  });
  CUgraphNode nodes[8];
  std::size_t count = 8;
  OK(cuGraphGetNodes(graph, nodes, &count));
  IS(count, 4);
  for (std::size_t index = 0; index < count; ++index) {
    CUDA_MEMSET_NODE_PARAMS parameters{};
    OK(cuGraphMemsetNodeGetParams(nodes[index], &parameters));
    IS(parameters.value, index);
  }
}

BLOCK(kernel_nodes_copy_their_parameters) {
  Session s;
  CUdeviceptr address = s.memory;
  void* parameters[] = {&address};
  CUDA_KERNEL_NODE_PARAMS kernel = s.kernel_node(parameters);
  CUgraph graph = new_graph();
  CUgraphNode node = nullptr;
  OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  address = 0;
  CUDA_KERNEL_NODE_PARAMS stored{};
  OK(cuGraphKernelNodeGetParams(node, &stored));
  HOLDS(stored.func == s.function && *static_cast<CUdeviceptr*>(stored.kernelParams[0]) == s.memory);
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphLaunch(executable, s.stream));
  OK(cuCtxSynchronize());
  OK(cuGraphExecKernelNodeSetParams(executable, node, &kernel));
  kernel.blockDimX = 2048;
  IS(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel), CUDA_ERROR_INVALID_VALUE);
  OK(cuGraphLaunch(executable, s.stream));
  IS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

BLOCK(graph_replay_after_a_small_free) {
  Session s;
  const CUdeviceptr address = allocate(4096);
  CUgraph graph = capture(s, [&] { OK(s.launch(address, s.stream)); });
  OK(cuMemFree(address));
  OK(cuGraphLaunch(instantiate(graph), s.stream));
  OK(cuCtxSynchronize());
}

BLOCK(graph_replay_of_a_copy_after_a_large_free) {
  Session s;
  const CUdeviceptr address = allocate(64 * kMiB);
  CUgraphExec executable = instantiate(capture(s, [&] { OK(cuMemcpyDtoDAsync(address, s.memory, 64, s.stream)); }));
  OK(cuMemFree(address));
  OK(cuGraphLaunch(executable, s.stream));
  IS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

BLOCK(captured_memset_is_checked_at_instantiation) {
  Session s;
  CUgraphExec executable = nullptr;
  CUgraph graph = capture(s, [&] { OK(cuMemsetD8Async(s.memory, 0, 5000, s.stream)); });
  IS(cuGraphInstantiate(&executable, graph, 0), CUDA_ERROR_INVALID_VALUE);
}

BLOCK(graph_allocations) {
  Session s;
  CUdeviceptr address = 0;
  CUgraph clone = nullptr;
  CUgraphExec second = nullptr;
  CUgraph graph = capture(s, [&] {
    address = allocate_async(4096, s.stream);
    OK(cuMemsetD32Async(address, 8, 1, s.stream));
  });
  IS(cuGraphClone(&clone, graph), CUDA_ERROR_NOT_SUPPORTED);
  CUgraphExec executable = instantiate(graph);
  IS(cuGraphInstantiate(&second, graph, 0), CUDA_ERROR_NOT_SUPPORTED);
  IS(cuMemFreeAsync(address, s.stream), CUDA_ERROR_INVALID_VALUE);
  OK(cuGraphLaunch(executable, s.stream));
  IS(read_int(address), 8);
  IS(cuGraphLaunch(executable, s.stream), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemFreeAsync(address, s.stream));
  IS(cuMemFreeAsync(address, s.stream), CUDA_ERROR_INVALID_VALUE);
  OK(cuGraphLaunch(executable, s.stream));
  OK(cuGraphExecDestroy(executable));
  executable = instantiate(graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
  OK(cuGraphLaunch(executable, s.stream));
  OK(cuGraphLaunch(executable, s.stream));
  OK(cuGraphExecDestroy(executable));
  OK(cuGraphDestroy(graph));
  IS(read_int(address), 8);
  OK(cuMemFree(address));

  executable = instantiate(capture(s, [&] {
    address = allocate_async(4096, s.stream);
    OK(cuMemFreeAsync(address, s.stream));
  }));
  OK(cuGraphLaunch(executable, s.stream));
  OK(cuGraphLaunch(executable, s.stream));
  IS(cuMemFreeAsync(address, s.stream), CUDA_ERROR_INVALID_VALUE);
}

BLOCK(graph_destroyed_twice) {
  Session s;
  CUgraph graph = new_graph();
  add_memset(s, graph, s.memory, 1);
  OK(cuGraphDestroy(graph));
  IS(cuGraphDestroy(graph), CUDA_ERROR_INVALID_VALUE);
}

BLOCK(destroyed_executable_graph) {
  Session s;
  CUgraph graph = new_graph();
  add_memset(s, graph, s.memory, 1);
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphExecDestroy(executable));
  IS(cuGraphLaunch(executable, s.stream), CUDA_ERROR_INVALID_VALUE);
}

BLOCK(executable_graph_destroyed_twice) {
  Session s;
  CUgraph graph = new_graph();
  add_memset(s, graph, s.memory, 1);
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphExecDestroy(executable));
  IS(cuGraphExecDestroy(executable), CUDA_ERROR_INVALID_VALUE);
}

}  // namespace cuvet::conformance
