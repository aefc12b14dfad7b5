// The contents of a graph. Clones, child graphs and executable graphs share contents and nodes until one of them is
// changed, so making them costs nothing.
#pragma once

#include "analyzer/model/object.h"
#include "analyzer/model/omissions.h"

namespace cuvet::model {

struct Graph;

struct Edge {
  uint32_t from = 0;
  bool is_on_start = false;  // it waits only until that kernel has begun
  auto operator<=>(const Edge&) const = default;
};

struct GraphNode {
  Site site;
  std::shared_ptr<const decode::Action> work;    // null if it does nothing, or nothing that is known
  std::vector<std::shared_ptr<Graph>> children;  // its child graph, or the bodies of a conditional node
  std::vector<Edge> dependencies;
  ObjectId context{};
  bool is_enabled = true;
  bool is_removed = false;  // it keeps its index, but its edges no longer count
  bool is_device_updatable = false;

  template <class Operation>
  [[nodiscard]] const Operation* as() const {
    return work == nullptr ? nullptr : std::get_if<Operation>(&work->operation);
  }
};

struct Graph {
  // Graphs are walked by recursion, and what lies deeper than this is left out.
  static constexpr size_t kMaxNesting = 1024;

  Graph() = default;
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // Stands for a graph of which nothing is known.
  static std::shared_ptr<Graph> unknown(Omission reason);

  std::vector<std::shared_ptr<GraphNode>> nodes;  // in the order of their creation
  // Some of its edges are not known. Its nodes then count as running one after another.
  bool is_order_unknown = false;
  std::optional<Omission> loss;     // why some of its nodes are not known
  bool may_order_anything = false;  // those nodes may record or wait for events
};

// A child graph or a conditional body within a graph.
struct Slot {
  uint32_t node = 0;
  uint32_t child = 0;
  auto operator<=>(const Slot&) const = default;
};

// Gives out graphs and nodes for changing, after copying those that are shared.
class GraphWriter {
 public:
  // How many nodes all living copies may list. A few calls can copy a large graph again and again.
  static constexpr size_t kMaxCopiedNodes = size_t{16} << 20;

  // The graph that `path` leads to. Null if there is none, or if it had to be given up for lack of room.
  Graph* open(std::shared_ptr<Graph>& outermost, std::span<const Slot> path = {}) const;
  static GraphNode& open(std::shared_ptr<GraphNode>& node);

 private:
  Graph* unshare(std::shared_ptr<Graph>& graph) const;

  std::shared_ptr<size_t> room_ = std::make_shared<size_t>(kMaxCopiedNodes);
};

// Null if the path leads nowhere.
std::shared_ptr<Graph> graph_at(std::shared_ptr<Graph> outermost, std::span<const Slot> path);

// Drops a reference from within a destructor. What that destroys in turn is queued, since a long chain of nested
// graphs would overflow the stack.
void release_without_recursion(std::shared_ptr<const void> part);

}  // namespace cuvet::model
