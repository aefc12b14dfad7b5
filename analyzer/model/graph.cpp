#include "analyzer/model/graph.h"

#include <utility>

namespace cuvet::model {
namespace {

bool has_slot(const Graph& graph, Slot slot) {
  return slot.node < graph.nodes.size() && slot.child < graph.nodes[slot.node]->children.size();
}

}  // namespace

Graph::~Graph() {
  for (std::shared_ptr<GraphNode>& node : nodes) {
    if (!node->children.empty()) release_without_recursion(std::move(node));
  }
}

std::shared_ptr<Graph> Graph::unknown(Omission reason) {
  auto graph = std::make_shared<Graph>();
  graph->loss = reason;
  graph->may_order_anything = true;
  return graph;
}

Graph* GraphWriter::unshare(std::shared_ptr<Graph>& graph) const {
  if (graph->loss == Omission::kGraphTooLarge) return nullptr;
  if (graph.use_count() == 1) return graph.get();
  const size_t size = graph->nodes.size();
  if (size > *room_) {
    graph = Graph::unknown(Omission::kGraphTooLarge);
    return nullptr;
  }
  *room_ -= size;
  graph.reset(new Graph(*graph), [size, room = room_](const Graph* dead) {
    *room += size;
    delete dead;
  });
  return graph.get();
}

Graph* GraphWriter::open(std::shared_ptr<Graph>& outermost, std::span<const Slot> path) const {
  Graph* graph = unshare(outermost);
  for (const Slot slot : path) {
    if (graph == nullptr || !has_slot(*graph, slot)) return nullptr;
    graph = unshare(open(graph->nodes[slot.node]).children[slot.child]);
  }
  return graph;
}

GraphNode& GraphWriter::open(std::shared_ptr<GraphNode>& node) {
  if (node.use_count() > 1) node = std::make_shared<GraphNode>(*node);
  return *node;
}

std::shared_ptr<Graph> graph_at(std::shared_ptr<Graph> outermost, std::span<const Slot> path) {
  std::shared_ptr<Graph> graph = std::move(outermost);
  for (const Slot slot : path) {
    if (!has_slot(*graph, slot)) return nullptr;
    graph = graph->nodes[slot.node]->children[slot.child];
  }
  return graph;
}

void release_without_recursion(std::shared_ptr<const void> part) {
  thread_local std::vector<std::shared_ptr<const void>>* queued = nullptr;
  if (queued != nullptr) return queued->push_back(std::move(part));
  std::vector<std::shared_ptr<const void>> parts;
  parts.push_back(std::move(part));
  for (queued = &parts; !parts.empty();) {
    const std::shared_ptr<const void> next = std::move(parts.back());
    parts.pop_back();
  }
  queued = nullptr;
}

}  // namespace cuvet::model
