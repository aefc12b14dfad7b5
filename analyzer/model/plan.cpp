#include "analyzer/model/plan.h"

#include <algorithm>
#include <numeric>

namespace cuvet::model {
namespace {

// Nodes on a cycle are left out.
std::vector<uint32_t> topological_order(const Graph& graph) {
  std::vector<size_t> unmet(graph.nodes.size());
  std::vector<std::vector<uint32_t>> dependents(graph.nodes.size());
  std::vector<uint32_t> order;
  for (uint32_t node = 0; node < graph.nodes.size(); ++node) {
    for (const Edge edge : graph.nodes[node]->dependencies) dependents[edge.from].push_back(node);
    unmet[node] = graph.nodes[node]->dependencies.size();
  }
  // As close as the edges allow to the order in which the nodes were added.
  for (uint32_t first = 0; first < graph.nodes.size(); ++first) {
    if (unmet[first] != 0) continue;
    size_t next = order.size();
    for (order.push_back(first); next < order.size(); ++next) {
      for (const uint32_t dependent : dependents[order[next]]) {
        if (--unmet[dependent] == 0 && dependent < first) order.push_back(dependent);
      }
    }
  }
  return order;
}

// For a graph with unknown edges. With the waits first and the records last, no work seems less ordered than it is.
std::vector<uint32_t> most_ordered_sequence(const Graph& graph) {
  std::vector<uint32_t> order(graph.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t index) {
    const GraphNode& node = *graph.nodes[index];
    if (node.as<decode::WaitEvent>() != nullptr || node.as<decode::WaitUnseen>() != nullptr) return 0;
    return node.as<decode::RecordEvent>() != nullptr || node.as<decode::HostFunction>() != nullptr ? 2 : 1;
  });
  return order;
}

bool changes_lifetimes(const std::shared_ptr<GraphNode>& node) {
  return node->as<decode::Allocate>() != nullptr || node->as<decode::Free>() != nullptr;
}

class Planner {
 public:
  // What the nodes of a graph inherit from those around it.
  struct Enclosure {
    size_t depth = 0;
    bool is_conditional = false;
    bool is_tentative = false;
  };

  explicit Planner(Plan& plan) : plan_(plan) {}

  uint32_t add_step(Plan::Step step) {
    size_ += 1 + step.after.size();
    plan_.steps.push_back(std::move(step));
    return static_cast<uint32_t>(plan_.steps.size() - 1);
  }

  // Returns the step that follows the whole graph.
  uint32_t add_graph(const Graph& graph, uint32_t start, Enclosure enclosure) {
    if (enclosure.depth > Graph::kMaxNesting) return give_up(Omission::kGraphTooDeep), start;
    if (size_ + graph.nodes.size() > Plan::kMaxSize) return give_up(Omission::kGraphTooLarge), start;
    if (graph.loss) plan_.omissions.insert(*graph.loss);
    plan_.may_order_anything |= graph.may_order_anything;
    const std::vector<uint32_t> order = topological_order(graph);
    if (!graph.is_order_unknown && order.size() == graph.nodes.size())
      return add_branches(graph, order, start, enclosure);

    plan_.omissions.insert(Omission::kUnknownEdges);
    // In the wrong order, a node could seem to use memory before its allocation or after its free.
    enclosure.is_tentative |= std::ranges::any_of(graph.nodes, changes_lifetimes);
    uint32_t last = start;
    for (const uint32_t index : most_ordered_sequence(graph)) last = add_node(*graph.nodes[index], {last}, enclosure);
    return last;
  }

 private:
  void give_up(Omission reason) {
    plan_.omissions.insert(reason);
    plan_.may_order_anything = true;
  }

  uint32_t add_branches(const Graph& graph, std::span<const uint32_t> order, uint32_t start, Enclosure enclosure) {
    std::vector<uint32_t> step_of(graph.nodes.size(), start);
    std::vector<bool> is_awaited(graph.nodes.size());
    for (const uint32_t index : order) {
      const GraphNode& node = *graph.nodes[index];
      is_awaited[index] = node.is_removed;
      if (node.is_removed) continue;
      if (size_ > Plan::kMaxSize) return give_up(Omission::kGraphTooLarge), start;
      std::vector<uint32_t> after;
      for (const Edge edge : node.dependencies) {
        if (graph.nodes[edge.from]->is_removed) continue;
        if (edge.is_on_start) {
          // A kernel begins once all that it waits for is done.
          std::ranges::copy(plan_.steps[step_of[edge.from]].after, std::back_inserter(after));
        } else {
          after.push_back(step_of[edge.from]);
          is_awaited[edge.from] = true;
        }
      }
      std::ranges::sort(after);
      after.erase(std::ranges::unique(after).begin(), after.end());
      if (after.empty()) after = {start};
      step_of[index] = add_node(node, std::move(after), enclosure);
    }
    std::vector<uint32_t> leaves;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      if (!is_awaited[index]) leaves.push_back(step_of[index]);
    }
    return leaves.empty() ? start : leaves.size() == 1 ? leaves.front() : add_step({nullptr, std::move(leaves)});
  }

  uint32_t add_node(const GraphNode& node, std::vector<uint32_t> after, Enclosure enclosure) {
    if (node.is_device_updatable) plan_.omissions.insert(Omission::kDeviceUpdatableNode);
    uint32_t last = add_step({.node = &node,
                              .after = std::move(after),
                              .is_conditional = enclosure.is_conditional,
                              .is_tentative = enclosure.is_tentative || node.is_device_updatable});
    ++enclosure.depth;
    if (node.as<decode::Conditional>() != nullptr) enclosure.is_conditional = enclosure.is_tentative = true;
    // At most one body of a conditional node runs. Putting them in a row keeps them from racing with each other.
    for (const std::shared_ptr<Graph>& child : node.children) last = add_graph(*child, last, enclosure);
    return last;
  }

  Plan& plan_;
  size_t size_ = 0;
};

}  // namespace

Plan Plan::of(const Graph& graph) {
  Plan plan;
  Planner planner(plan);
  planner.add_graph(graph, planner.add_step({}), {});
  std::vector<uint32_t> tails{0};
  for (uint32_t index = 1; index < plan.steps.size(); ++index) {
    Step& step = plan.steps[index];
    step.branch = static_cast<uint32_t>(tails.size());
    for (const uint32_t earlier : step.after) {
      const uint32_t branch = plan.steps[earlier].branch;
      if (tails[branch] == earlier) step.branch = std::min(step.branch, branch);
    }
    if (step.branch == tails.size()) tails.emplace_back();
    tails[step.branch] = index;
  }
  plan.branches = static_cast<uint32_t>(tails.size());
  return plan;
}

}  // namespace cuvet::model
