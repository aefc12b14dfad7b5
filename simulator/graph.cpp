#include "simulator/graph.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "simulator/ptx.h"

namespace cuvet::simulator {
namespace {

Graph* child_of(const Work& work) {
  const auto* child = std::get_if<ChildGraph>(&work);
  return child != nullptr ? &lookup<Graph>(child->graph) : nullptr;
}

std::vector<Graph*> graphs_in(const Work& work) {
  if (Graph* child = child_of(work)) return {child};
  std::vector<Graph*> bodies;
  if (const auto* conditional = std::get_if<Conditional>(&work)) {
    for (CUgraph body : *conditional->bodies) bodies.push_back(&lookup<Graph>(body));
  }
  return bodies;
}

bool moves_child(const Work& work) {
  const auto* child = std::get_if<ChildGraph>(&work);
  return child != nullptr && child->is_moved;
}

void release_node(Node& node) {
  set_work(node, Empty{});
  table<Node>().destroy(node);
}

std::unordered_map<const Node*, std::size_t> indices_of(const Graph& graph) {
  std::unordered_map<const Node*, std::size_t> indices;
  for (const Node* node : graph.nodes) indices.emplace(node, indices.size());
  return indices;
}

}  // namespace

bool Graph::has_memory_nodes() const {
  return std::any_of(nodes.begin(), nodes.end(), [](const Node* node) { return is_memory_work(node->work); });
}

bool Graph::has_unique_nodes() const {
  return std::any_of(nodes.begin(), nodes.end(), [](const Node* node) {
    return is_memory_work(node->work) || std::holds_alternative<Conditional>(node->work) ||
           (moves_child(node->work) && child_of(node->work)->has_unique_nodes());
  });
}

Node& add_node(Graph& graph, std::span<const CUgraphNode> dependencies, Work work) {
  std::vector<Node*> nodes;
  for (CUgraphNode handle : dependencies) {
    nodes.push_back(&lookup<Node>(handle));
    require(nodes.back()->graph == &graph);
  }
  require(std::set(nodes.begin(), nodes.end()).size() == nodes.size());
  if (const Graph* child = child_of(work)) {
    require(child != &graph);
    require(moves_child(work) ? !child->is_child : !child->has_unique_nodes(), CUDA_ERROR_NOT_SUPPORTED);
  }
  Node& node = table<Node>().create();
  node.graph = &graph;
  node.id = next_id();
  node.dependencies = std::move(nodes);
  set_work(node, std::move(work));
  graph.nodes.push_back(&node);
  return node;
}

void set_work(Node& node, Work work) {
  if (const Graph* child = child_of(work); child != nullptr && !moves_child(work))
    work = ChildGraph{handle_of(&clone_graph(*child))};
  for (Graph* child : graphs_in(work)) child->is_child = true;
  for (Graph* old_child : graphs_in(node.work)) destroy_graph(*old_child);
  node.work = std::move(work);
  if (auto* launch = std::get_if<Launch>(&node.work)) {
    launch->code_owner = launch->code->shared_from_this();
    node.parameter_pointers.clear();
    for (const Parameter& parameter : launch->code->parameters) {
      node.parameter_pointers.push_back(launch->parameters.data() + parameter.offset);
    }
  }
}

void destroy_node(Node& node) {
  std::erase(node.graph->nodes, &node);
  for (Node* other : node.graph->nodes) std::erase(other->dependencies, &node);
  release_node(node);
}

Graph& clone_graph(const Graph& original) {
  if (original.has_unique_nodes())
    fail(CUDA_ERROR_NOT_SUPPORTED, "A graph with memory or conditional nodes cannot be cloned");
  Graph& clone = table<Graph>().create();
  for (const Node* node : original.nodes) {
    const Graph* child = child_of(node->work);
    add_node(clone, {}, child != nullptr ? ChildGraph{handle_of(child)} : node->work).original_id = node->id;
  }
  const auto indices = indices_of(original);
  for (const auto& [node, index] : indices) {
    for (const Node* dependency : node->dependencies) {
      clone.nodes[index]->dependencies.push_back(clone.nodes[indices.at(dependency)]);
    }
  }
  return clone;
}

void destroy_graph(Graph& graph) {
  for (Node* node : graph.nodes) release_node(*node);
  table<Graph>().destroy(graph);
}

CUgraphNodeType type_of(const Work& work) {
  // In the order of Work's alternatives.
  static constexpr std::array<CUgraphNodeType, std::variant_size_v<Work>> kTypes = {
      CU_GRAPH_NODE_TYPE_EMPTY,        CU_GRAPH_NODE_TYPE_KERNEL,     CU_GRAPH_NODE_TYPE_MEMCPY,
      CU_GRAPH_NODE_TYPE_MEMSET,       CU_GRAPH_NODE_TYPE_HOST,       CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
      CU_GRAPH_NODE_TYPE_EVENT_RECORD, CU_GRAPH_NODE_TYPE_WAIT_EVENT, CU_GRAPH_NODE_TYPE_GRAPH,
      CU_GRAPH_NODE_TYPE_MEM_ALLOC,    CU_GRAPH_NODE_TYPE_MEM_FREE,   CU_GRAPH_NODE_TYPE_CONDITIONAL};
  return kTypes[work.index()];
}

bool is_memory_work(const Work& work) {
  return std::holds_alternative<Allocate>(work) || std::holds_alternative<Free>(work);
}

std::vector<Step> steps_of(const Graph& graph) {
  const auto indices = indices_of(graph);
  std::vector<std::vector<std::size_t>> dependents(graph.nodes.size());
  std::vector<std::size_t> missing(graph.nodes.size());
  std::set<std::size_t> ready;  // the oldest goes first, so that graphs built alike give the same order
  for (const auto& [node, index] : indices) {
    missing[index] = node->dependencies.size();
    if (missing[index] == 0) ready.insert(index);
    for (const Node* dependency : node->dependencies) dependents[indices.at(dependency)].push_back(index);
  }

  std::vector<Step> steps;
  std::vector<std::size_t> step_of_node(graph.nodes.size());
  while (!ready.empty()) {
    const std::size_t index = ready.extract(ready.begin()).value();
    const Node& node = *graph.nodes[index];
    step_of_node[index] = steps.size();
    Step& step = steps.emplace_back(Step{node.id, node.work});
    for (const Node* dependency : node.dependencies) step.dependencies.push_back(step_of_node[indices.at(dependency)]);
    for (const Graph* child : graphs_in(node.work)) step.children.push_back(steps_of(*child));
    step.is_exit = dependents[index].empty();
    for (const std::size_t dependent : dependents[index]) {
      if (--missing[dependent] == 0) ready.insert(dependent);
    }
  }
  if (steps.size() != graph.nodes.size()) fail(CUDA_ERROR_INVALID_VALUE, "The graph has a cycle");
  return steps;
}

}  // namespace cuvet::simulator
