// The things that a stream or a graph node can do.
#pragma once

#include <array>
#include <variant>

#include "simulator/stream.h"

namespace cuvet::simulator {

struct KernelCode;

using Dimensions = std::array<unsigned, 3>;

struct Launch {
  CUfunction function = nullptr;
  Dimensions grid{};
  Dimensions block{};
  unsigned shared_bytes = 0;
  Context* context = nullptr;
  std::uint64_t context_id = 0;
  const KernelCode* code = nullptr;
  // Set only in a graph, which outlives modules: counting references would make launching threads contend.
  std::shared_ptr<const KernelCode> code_owner;
  std::vector<std::byte> parameters;
};

using Copy = CUDA_MEMCPY3D;
using Memset = CUDA_MEMSET_NODE_PARAMS;
using HostCall = CUDA_HOST_NODE_PARAMS;
using MemoryOperations = std::vector<CUstreamBatchMemOpParams>;

struct Empty {};

struct RecordEvent {
  CUevent event;
};

struct WaitEvent {
  CUevent event;
};

struct ChildGraph {
  CUgraph graph;
  bool is_moved = false;  // the node takes over the graph instead of cloning it
};

// No kernel runs here to set the condition, so its default value chooses the body. A loop runs at most once.
struct Conditional {
  std::shared_ptr<std::vector<CUgraph>> bodies;  // the program is given a pointer to this array
  std::size_t chosen = 0;                        // past the end if none runs
};

// Holds a graph allocation's address for as long as a graph or an executable graph refers to it.
class GraphAllocation {
 public:
  explicit GraphAllocation(const CUDA_MEM_ALLOC_NODE_PARAMS& parameters);
  ~GraphAllocation();
  GraphAllocation(const GraphAllocation&) = delete;
  GraphAllocation& operator=(const GraphAllocation&) = delete;

  const CUDA_MEM_ALLOC_NODE_PARAMS& parameters() const { return parameters_; }

 private:
  CUDA_MEM_ALLOC_NODE_PARAMS parameters_;
  std::vector<CUmemAccessDesc> access_;
};

using Allocate = std::shared_ptr<GraphAllocation>;

struct Free {
  CUdeviceptr address;
};

using Work = std::variant<Empty, Launch, Copy, Memset, HostCall, MemoryOperations, RecordEvent, WaitEvent, ChildGraph,
                          Allocate, Free, Conditional>;

// Runs the work on the stream, or adds it to the stream's capture.
void enqueue(Stream& stream, Work work);
// Runs the work, which has been checked before. What it refers to may have been destroyed since.
void execute(Stream& stream, const Work& work);

// Checks the launch, whose function, shape and context are set, and reads its parameters.
void prepare_launch(Launch& launch, void** parameters, void** extra);
void execute_launch(Stream& stream, const Launch& launch);

// Fails unless every range lies in memory of the stated type. Graph allocations need not be live for a graph.
void check(const Copy& copy, bool for_graph);
void check(const Memset& memset, bool for_graph);
void check(const MemoryOperations& operations, bool for_graph);
void execute_copy(Stream& stream, const Copy& copy, bool stage_source = false);
void execute_memset(Stream& stream, const Memset& memset);
void execute_memory_operations(Stream& stream, const MemoryOperations& operations);

bool has_pageable_source(const Copy& copy);

enum class Blocking { kSynchronous, kAsynchronous };
// Checks and enqueues a copy, and waits where the real driver does.
void copy_on(Stream& stream, const Copy& copy, Blocking blocking);
void memset_on(Stream& stream, const Memset& memset, Blocking blocking);

// Runs on a lane's thread, where the driver refuses calls.
void submit_host_function(Stream& stream, std::function<void()> function);

}  // namespace cuvet::simulator
