#include "simulator/work.h"

#include "simulator/capture.h"
#include "simulator/dispatch.h"
#include "simulator/memory.h"

namespace cuvet::simulator {
namespace {

struct Executor {
  Stream& stream;

  void operator()(const Empty&) const {}
  void operator()(const ChildGraph&) const {}  // an executable graph holds a child's work as steps of its own
  void operator()(const Conditional&) const {}
  void operator()(const Launch& launch) const { execute_launch(stream, launch); }
  void operator()(const Copy& copy) const { execute_copy(stream, copy); }
  void operator()(const Memset& memset) const { execute_memset(stream, memset); }
  void operator()(const MemoryOperations& operations) const { execute_memory_operations(stream, operations); }

  void operator()(const HostCall& call) const {
    submit_host_function(stream, [call] { call.fn(call.userData); });
  }

  void operator()(const RecordEvent& record) const {
    if (Event* event = find_live<Event>(record.event)) record_event(*event, stream);
  }

  void operator()(const WaitEvent& wait) const {
    if (Event* event = find_live<Event>(wait.event)) wait_event(stream, *event);
  }

  void operator()(const Allocate& allocation) const { find_block(allocation->parameters().dptr)->live = true; }

  void operator()(const Free& free) const {
    Block* block = find_block(free.address);
    if (block != nullptr && block->kind == BlockKind::kGraph) release(*block);
  }
};

}  // namespace

GraphAllocation::GraphAllocation(const CUDA_MEM_ALLOC_NODE_PARAMS& parameters) : parameters_(parameters) {
  require(parameters.bytesize > 0 && parameters.poolProps.allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
  require(parameters.accessDescCount == 0 || parameters.accessDescs != nullptr);
  access_.assign(parameters.accessDescs, parameters.accessDescs + parameters.accessDescCount);
  Block block{.kind = BlockKind::kGraph,
              .size = parameters.bytesize,
              .device = &device_at(parameters.poolProps.location),
              .held_by_graph = true,
              .live = false};
  for (const CUmemAccessDesc& access : access_) {
    block.readable_from[device_at(access.location).ordinal] = access.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE;
  }
  parameters_.accessDescs = access_.data();
  parameters_.dptr = allocate(std::move(block)).start;
}

GraphAllocation::~GraphAllocation() {
  Block& block = *find_block(parameters_.dptr);
  block.held_by_graph = false;
  if (!block.live) release(block);
}

void enqueue(Stream& stream, Work work) {
  if (stream.is_capturing()) {
    capture_work(stream, std::move(work));
  } else {
    refuse_implicit_dependency(stream);
    execute(stream, work);
  }
}

void execute(Stream& stream, const Work& work) { std::visit(Executor{stream}, work); }

void submit_host_function(Stream& stream, std::function<void()> function) {
  auto action = [function = std::move(function)] {
    this_thread().in_host_function = true;
    function();
  };
  submit(stream, {.action = std::move(action), .may_block = true});
}

}  // namespace cuvet::simulator
