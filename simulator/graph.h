// Graphs, their nodes, and executable graphs.
#pragma once

#include <span>

#include "simulator/work.h"

namespace cuvet::simulator {

struct Graph;

struct Node : Handled<CUgraphNode, CUDA_ERROR_INVALID_VALUE> {
  Graph* graph = nullptr;
  std::uint64_t id = 0;
  std::uint64_t original_id = 0;  // of the node that this one is a clone of
  Work work;
  std::vector<Node*> dependencies;
  std::vector<void*> parameter_pointers;  // what cuGraphKernelNodeGetParams returns
};

struct Graph : Handled<CUgraph, CUDA_ERROR_INVALID_VALUE> {
  std::vector<Node*> nodes;  // in order of creation
  bool is_child = false;     // a node owns it
  bool is_being_captured = false;
  std::weak_ptr<const bool> instance;  // set while an executable graph shares this one's unique nodes

  bool has_memory_nodes() const;
  // Memory nodes and conditional nodes cannot be cloned, and are instantiated only once at a time.
  bool has_unique_nodes() const;
};

// The program's handle for one is an integer.
struct Condition : Handled<const void*, CUDA_ERROR_INVALID_VALUE> {
  unsigned default_value = 0;
};

// A node as it was instantiated. Later changes to the node do not reach it.
struct Step {
  std::uint64_t node_id = 0;
  Work work;
  bool enabled = true;
  std::vector<std::size_t> dependencies;    // indices of steps
  std::vector<std::vector<Step>> children;  // the steps of its child graph, or of each conditional body
  bool is_exit = true;                      // nothing depends on it
};

struct Executable : Handled<CUgraphExec, CUDA_ERROR_INVALID_VALUE> {
  std::vector<Step> steps;  // each after its dependencies
  unsigned long long flags = 0;
  std::shared_ptr<const bool> instance;
  Point last_use;  // its launches and uploads run one after another
};

// The node gets a clone of a ChildGraph's graph, unless that is moved.
Node& add_node(Graph& graph, std::span<const CUgraphNode> dependencies, Work work);
void set_work(Node& node, Work work);
void destroy_node(Node& node);
Graph& clone_graph(const Graph& original);
void destroy_graph(Graph& graph);
CUgraphNodeType type_of(const Work& work);
bool is_memory_work(const Work& work);

// Fails if the graph has a cycle.
std::vector<Step> steps_of(const Graph& graph);

}  // namespace cuvet::simulator
