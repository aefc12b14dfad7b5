#include "analyzer/model/graph_update.h"

#include <algorithm>

#include "analyzer/model/plan.h"

namespace cuvet::model {
namespace {

constexpr uint32_t kUnpaired = UINT32_MAX;

std::vector<uint32_t> live_dependencies(const Graph& graph, uint32_t node) {
  std::vector<uint32_t> found;
  for (const Edge edge : graph.nodes[node]->dependencies) {
    if (!graph.nodes[edge.from]->is_removed) found.push_back(edge.from);
  }
  return found;
}

std::vector<uint32_t> exit_nodes(const Graph& graph) {
  std::vector<bool> has_dependent(graph.nodes.size());
  for (const auto& node : graph.nodes) {
    for (const Edge edge : node->dependencies) has_dependent[edge.from] = true;
  }
  std::vector<uint32_t> exits;
  for (uint32_t node = 0; node < graph.nodes.size(); ++node) {
    if (!has_dependent[node] && !graph.nodes[node]->is_removed) exits.push_back(node);
  }
  return exits;
}

// For each node of `current`, its partner. The driver pairs the exit nodes in the order of their creation, and then
// the dependencies of each pair in the order of their edges.
std::optional<std::vector<uint32_t>> pair_nodes(const Graph& current, const Graph& wanted) {
  std::vector<uint32_t> partners(current.nodes.size(), kUnpaired);
  std::vector<uint32_t> unvisited;
  const auto pair = [&](const std::vector<uint32_t>& ours, const std::vector<uint32_t>& theirs) {
    if (ours.size() != theirs.size()) return false;
    for (size_t i = 0; i < ours.size(); ++i) {
      if (partners[ours[i]] == kUnpaired) partners[unvisited.emplace_back(ours[i])] = theirs[i];
      if (partners[ours[i]] != theirs[i]) return false;
    }
    return true;
  };
  if (!pair(exit_nodes(current), exit_nodes(wanted))) return std::nullopt;
  while (!unvisited.empty()) {
    const uint32_t node = unvisited.back();
    unvisited.pop_back();
    if (!pair(live_dependencies(current, node), live_dependencies(wanted, partners[node]))) return std::nullopt;
  }
  return partners;
}

class Updater {
 public:
  explicit Updater(const GraphWriter& writer) : writer_(writer) {}

  bool update(std::shared_ptr<Graph>& current, const std::shared_ptr<Graph>& wanted, size_t depth) {
    if (current == wanted) return true;
    visited_ += current->nodes.size();
    if (depth > Graph::kMaxNesting || visited_ > Plan::kMaxSize) return false;
    if (current->is_order_unknown || wanted->is_order_unknown || current->loss || wanted->loss) return false;
    const auto partners = pair_nodes(*current, *wanted);
    Graph* graph = partners ? writer_.open(current) : nullptr;
    if (graph == nullptr) return false;
    for (size_t index = 0; index < graph->nodes.size(); ++index) {
      const uint32_t partner = (*partners)[index];
      if (partner != kUnpaired && !update(graph->nodes[index], wanted->nodes[partner], depth)) return false;
    }
    return true;
  }

 private:
  bool update(std::shared_ptr<GraphNode>& current, const std::shared_ptr<GraphNode>& wanted, size_t depth) {
    if (current->children.size() != wanted->children.size()) return false;
    if (current->is_enabled && current->children.empty() && current->dependencies == wanted->dependencies) {
      current = wanted;
      return true;
    }
    GraphNode& node = GraphWriter::open(current);
    node.site = wanted->site;
    node.work = wanted->work;
    for (size_t child = 0; child < node.children.size(); ++child) {
      if (!update(node.children[child], wanted->children[child], depth + 1)) return false;
    }
    return true;
  }

  const GraphWriter& writer_;
  size_t visited_ = 0;
};

}  // namespace

bool take_work_of(const std::shared_ptr<Graph>& wanted, std::shared_ptr<Graph>& current, const GraphWriter& writer) {
  return Updater(writer).update(current, wanted, 0);
}

}  // namespace cuvet::model
