// Follows graphs as they are built by hand, captured, copied and updated.
#pragma once

#include <map>
#include <unordered_map>

#include "analyzer/model/graph_view.h"
#include "analyzer/model/plan.h"
#include "analyzer/model/step.h"

namespace cuvet::model {

struct Capture {
  std::shared_ptr<GraphView> graph;
  ObjectId origin{};
  Site began;
  uint32_t mode = 0;
  bool is_into_existing_graph = false;
  // The streams that take part, each with the edges that its next node gets.
  std::unordered_map<ObjectId, std::vector<Edge>> frontiers;
};

struct Executable {
  std::shared_ptr<Graph> graph;
  // The graph by whose node handles the program names these nodes. Empty if their indices no longer match.
  std::weak_ptr<GraphView> source;
  std::optional<Plan> plan;
  Clock last_use;  // its launches and uploads run one after another
  bool frees_on_launch = false;
  bool has_disabled_nodes = false;
};

class Graphs {
 public:
  explicit Graphs(Omissions& omissions) : omissions_(omissions) {}

  // captures.cpp
  [[nodiscard]] const Capture* capture_of(const Object* stream) const;
  [[nodiscard]] const std::map<uint64_t, Capture>& captures() const { return captures_; }
  // Whether waiting for this event draws a stream into a capture.
  [[nodiscard]] bool is_captured(const Object* event) const;
  void begin_capture(const Step& step, const decode::BeginCapture& begin, const Object* graph);
  void capture_node(const Step& step, decode::Action work, const Object* child);
  void capture_record(const Object& stream, const Object* event, bool is_on_start = false);
  void capture_wait(const Object& stream, const Object* event);
  void update_capture(const Object* stream, const decode::UpdateCapture& update);
  void name_frontier(const Object& stream, std::span<const uint64_t> handles);
  // Null unless it succeeded and made a new graph.
  std::shared_ptr<GraphView> end_capture(const Step& step);
  void recorded_outside_capture(const Object& event) { captured_events_.erase(event.id); }

  // graphs.cpp
  [[nodiscard]] std::shared_ptr<GraphView> view_of(const Object* graph) const;
  void add(const Object& graph, std::shared_ptr<GraphView> view) { graphs_[graph.id] = std::move(view); }
  void add_child_of_node(const Object& graph, uint64_t node);
  void clone(const Object& target, const Object* source);
  // Returns the bodies of a conditional node.
  std::vector<std::shared_ptr<GraphView>> add_node(const Object* graph, const decode::AddNode& add, const Object* child,
                                                   const Site& site);
  void edit_node(const decode::EditNode& edit, const Object* child, const Site& site);
  void edit_edges(const Object* graph, const decode::EditEdges& edit);
  void forget(const Object& object);

  // node_handles.cpp
  void list_nodes(const Object* graph, const decode::ListNodes& list);

  // executables.cpp
  void instantiate(const Object& exec, const Object* source, bool frees_on_launch);
  void update(const Object* exec, const Object* source);
  void edit_executable_node(const Object* exec, const decode::EditNode& edit, const Object* child, const Site& site);
  // Null if nothing is known of it.
  Executable* executable(const Object* exec);
  // Lasts until the next call.
  const Plan& plan_of(Executable& executable);

 private:
  // What a node handle stands for.
  struct NodePlace {
    std::weak_ptr<GraphView> graph;
    std::vector<uint32_t> candidates;  // it is one of these nodes; empty if it could be any
  };
  struct CapturedEvent {
    uint64_t capture;
    std::vector<Edge> frontier;
  };

  // captures.cpp
  Capture* editable_capture(const Object* stream) { return const_cast<Capture*>(capture_of(stream)); }

  // graphs.cpp
  [[nodiscard]] std::shared_ptr<Graph> contents_of(const Object* graph) const;
  [[nodiscard]] std::shared_ptr<Graph> child_contents_of(const decode::Action* work, const Object* child) const;
  static void change(GraphNode& node, const decode::EditNode& edit, const std::shared_ptr<Graph>& child,
                     const Site& site);
  static void forget_nodes_like(const decode::EditNode& edit, Graph& graph, const GraphView* view);

  // node_handles.cpp
  void name_node(const std::shared_ptr<GraphView>& graph, uint32_t index, uint64_t handle);
  void name_among(const std::shared_ptr<GraphView>& graph, std::vector<uint32_t> indices,
                  std::span<const uint64_t> handles);
  [[nodiscard]] const NodePlace& place_of(uint64_t handle) const;
  [[nodiscard]] std::span<const uint32_t> candidates_in(const GraphView& graph, uint64_t handle) const;
  void add_edges(GraphView& graph, std::span<const decode::Dependency> dependencies, std::vector<Edge>& edges);

  Omissions& omissions_;
  GraphWriter writer_;
  std::unordered_map<ObjectId, std::shared_ptr<GraphView>> graphs_;
  std::unordered_map<ObjectId, Executable> executables_;
  size_t planned_steps_ = 0;  // since the plans were last dropped
  std::unordered_map<uint64_t, NodePlace> nodes_;
  std::map<uint64_t, Capture> captures_;  // by the index of the call that began them
  std::unordered_map<ObjectId, CapturedEvent> captured_events_;
};

}  // namespace cuvet::model
