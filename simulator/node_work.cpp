#include "simulator/node_work.h"

#include <bit>

#include "simulator/context.h"
#include "simulator/memory.h"
#include "simulator/module.h"

namespace cuvet::simulator {
namespace {

template <class T>
Work checked(T work) {
  check(work, true);
  return work;
}

// Makes the bodies, and writes their handles to the parameters.
Work conditional_work(CUDA_CONDITIONAL_NODE_PARAMS& parameters) {
  const unsigned value = lookup<Condition>(reinterpret_cast<const void*>(parameters.handle)).default_value;
  const bool is_if = parameters.type == CU_GRAPH_COND_TYPE_IF;
  const bool is_switch = !is_if && parameters.type != CU_GRAPH_COND_TYPE_WHILE;
  require(parameters.size > 0 && (is_switch || parameters.size <= (is_if ? 2 : 1)));
  Conditional conditional{std::make_shared<std::vector<CUgraph>>(parameters.size), is_switch    ? value
                                                                                   : value == 0 ? 1
                                                                                                : 0};
  for (CUgraph& body : *conditional.bodies) body = handle_of(&table<Graph>().create());
  parameters.phGraph_out = conditional.bodies->data();
  return conditional;
}

}  // namespace

Work kernel_work(const CUDA_KERNEL_NODE_PARAMS* parameters) {
  const CUDA_KERNEL_NODE_PARAMS& node = required(parameters);
  Launch launch{node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern),
                {node.gridDimX, node.gridDimY, node.gridDimZ},
                {node.blockDimX, node.blockDimY, node.blockDimZ},
                node.sharedMemBytes};
  function_or_kernel(launch.function);
  const Function* function = find_live<Function>(launch.function);
  launch.context = function != nullptr ? function->module->context : &context_or_current(node.ctx);
  prepare_launch(launch, node.kernelParams, node.extra);
  launch.code_owner = launch.code->shared_from_this();
  return launch;
}

Work kernel_work(const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  const CUDA_KERNEL_NODE_PARAMS_v1& old = required(parameters);
  const CUDA_KERNEL_NODE_PARAMS node{old.func,      old.gridDimX,  old.gridDimY,       old.gridDimZ,     old.blockDimX,
                                     old.blockDimY, old.blockDimZ, old.sharedMemBytes, old.kernelParams, old.extra};
  return kernel_work(&node);
}

Work copy_work(const CUDA_MEMCPY3D* parameters) { return checked(required(parameters)); }

Work memset_work(const CUDA_MEMSET_NODE_PARAMS* parameters) { return checked(required(parameters)); }

Work host_work(const CUDA_HOST_NODE_PARAMS* parameters) {
  require(required(parameters).fn != nullptr);
  return *parameters;
}

Work memory_operations_work(const CUDA_BATCH_MEM_OP_NODE_PARAMS* parameters) {
  require(required(parameters).paramArray != nullptr && parameters->count > 0);
  return checked(MemoryOperations(parameters->paramArray, parameters->paramArray + parameters->count));
}

Work record_work(CUevent event) { return RecordEvent{handle_of(&event_of(event))}; }

Work wait_work(CUevent event) { return WaitEvent{handle_of(&event_of(event))}; }

Work child_work(CUgraph graph) { return ChildGraph{handle_of(&lookup<Graph>(graph))}; }

Work allocation_work(CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  auto allocation = std::make_shared<GraphAllocation>(required(parameters));
  parameters->dptr = allocation->parameters().dptr;
  return allocation;
}

Work free_work(CUdeviceptr address) {
  const Block* block = find_block(address);
  require(block != nullptr && block->start == address && block->kind == BlockKind::kGraph);
  return Free{address};
}

// The union's members are later versions of the structs above, most of them with the same fields.
Work any_work(CUgraphNodeParams* parameters) {
  switch (required(parameters).type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return Empty{};
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      const auto kernel = std::bit_cast<CUDA_KERNEL_NODE_PARAMS>(parameters->kernel);
      return kernel_work(&kernel);
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY: return copy_work(&parameters->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      const auto& memset = parameters->memset;
      return checked(Memset{memset.dst, memset.pitch, memset.value, memset.elementSize, memset.width, memset.height});
    }
    case CU_GRAPH_NODE_TYPE_HOST: {
      const auto host = std::bit_cast<CUDA_HOST_NODE_PARAMS>(parameters->host);
      return host_work(&host);
    }
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: {
      const auto operations = std::bit_cast<CUDA_BATCH_MEM_OP_NODE_PARAMS>(parameters->memOp);
      return memory_operations_work(&operations);
    }
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return record_work(parameters->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return wait_work(parameters->eventWait.event);
    case CU_GRAPH_NODE_TYPE_GRAPH:
#if CUDA_VERSION >= 12090
      if (parameters->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE)
        return ChildGraph{handle_of(&lookup<Graph>(parameters->graph.graph)), true};
#endif
      return child_work(parameters->graph.graph);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: {
      auto allocation = std::bit_cast<CUDA_MEM_ALLOC_NODE_PARAMS>(parameters->alloc);
      Work work = allocation_work(&allocation);
      parameters->alloc.dptr = allocation.dptr;
      return work;
    }
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return free_work(parameters->free.dptr);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return conditional_work(parameters->conditional);
    default: fail(CUDA_ERROR_NOT_SUPPORTED, "The simulated driver has no semaphore nodes");
  }
}

}  // namespace cuvet::simulator
