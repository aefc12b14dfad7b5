// The part of Graphs that builds and changes graphs.
#include "analyzer/model/graphs.h"

#include <algorithm>

namespace cuvet::model {
namespace {

bool is_about_order(const decode::Action* work) {
  return work != nullptr && (std::holds_alternative<decode::RecordEvent>(work->operation) ||
                             std::holds_alternative<decode::WaitEvent>(work->operation) ||
                             std::holds_alternative<decode::LaunchGraph>(work->operation));
}

// A change keeps the kind of a node.
bool may_be_meant(const GraphNode& node, const decode::EditNode& edit) {
  if (node.work == nullptr) return false;
  if (edit.work != nullptr) return edit.work->operation.index() == node.work->operation.index();
  return node.as<decode::Launch>() != nullptr || node.as<decode::Transfer>() != nullptr;
}

}  // namespace

std::shared_ptr<GraphView> Graphs::view_of(const Object* graph) const {
  const auto found = graph == nullptr ? graphs_.end() : graphs_.find(graph->id);
  return found == graphs_.end() ? nullptr : found->second;
}

std::shared_ptr<Graph> Graphs::contents_of(const Object* graph) const {
  const auto executable = graph == nullptr ? executables_.end() : executables_.find(graph->id);
  if (executable != executables_.end()) return executable->second.graph;
  const auto view = view_of(graph);
  const auto contents = view != nullptr ? view->contents() : nullptr;
  return contents != nullptr ? contents : Graph::unknown(Omission::kUnknownGraph);
}

std::shared_ptr<Graph> Graphs::child_contents_of(const decode::Action* work, const Object* child) const {
  return work != nullptr && std::holds_alternative<decode::LaunchGraph>(work->operation) ? contents_of(child) : nullptr;
}

void Graphs::add_child_of_node(const Object& graph, uint64_t node) {
  const NodePlace& place = place_of(node);
  const auto parent = place.graph.lock();
  if (parent != nullptr && place.candidates.size() == 1) add(graph, parent->inner({place.candidates.front()}));
}

void Graphs::clone(const Object& target, const Object* source) {
  add(target, std::make_shared<GraphView>(contents_of(source)));
}

std::vector<std::shared_ptr<GraphView>> Graphs::add_node(const Object* graph, const decode::AddNode& add,
                                                         const Object* child, const Site& site) {
  nodes_.erase(add.node);
  const auto view = view_of(graph);
  if (view == nullptr) return omissions_.add(Omission::kUnknownGraph), std::vector<std::shared_ptr<GraphView>>();
  auto node = std::make_shared<GraphNode>();
  change(*node, {decode::EditNode::Change::kSetWork, 0, add.node, add.work}, child_contents_of(add.work.get(), child),
         site);
  add_edges(*view, add.dependencies, node->dependencies);
  const auto* conditional = node->as<decode::Conditional>();
  const size_t body_count = conditional != nullptr ? conditional->bodies.size() : 0;
  for (size_t body = 0; body < body_count; ++body) node->children.push_back(std::make_shared<Graph>());

  std::vector<std::shared_ptr<GraphView>> bodies;
  Graph* contents = view->open(writer_);
  if (contents == nullptr) return bodies;
  const auto index = static_cast<uint32_t>(contents->nodes.size());
  contents->nodes.push_back(std::move(node));
  name_node(view, index, add.node);
  for (uint32_t body = 0; body < body_count; ++body) bodies.push_back(view->inner({index, body}));
  // Only a damaged trace moves a graph twice, or into itself.
  const auto moved = add.moves_child ? view_of(child) : nullptr;
  const auto origin = moved != nullptr ? moved->path() : std::nullopt;
  if (origin && origin->slots.empty() && view->path()->outermost != moved) view->take_over({index}, moved);
  return bodies;
}

void Graphs::change(GraphNode& node, const decode::EditNode& edit, const std::shared_ptr<Graph>& child,
                    const Site& site) {
  using enum decode::EditNode::Change;
  switch (edit.change) {
    case kSetWork:
      node.site = site;
      node.work = edit.work;
      if (child != nullptr) node.children = {child};
      return;
    case kRemove: node = {.is_removed = true}; return;
    case kEnable:
    case kDisable: node.is_enabled = edit.change == kEnable; return;
    case kMakeDeviceUpdatable: node.is_device_updatable = true; return;
  }
}

// Any node of the same kind whose handle is not known may be the one that was changed, so what each does is now
// unknown.
void Graphs::forget_nodes_like(const decode::EditNode& edit, Graph& graph, const GraphView* view) {
  if (edit.change == decode::EditNode::Change::kEnable) return;
  for (uint32_t index = 0; index < graph.nodes.size(); ++index) {
    if ((view != nullptr && view->handle_of(index) != 0) || !may_be_meant(*graph.nodes[index], edit)) continue;
    GraphNode& node = GraphWriter::open(graph.nodes[index]);
    node.work = nullptr;
    node.children.clear();
    graph.loss = Omission::kUnknownNode;
    graph.may_order_anything |= is_about_order(edit.work.get());
  }
}

void Graphs::edit_node(const decode::EditNode& edit, const Object* child, const Site& site) {
  const auto forget_in = [&](GraphView& view) {
    if (Graph* graph = view.open(writer_)) forget_nodes_like(edit, *graph, &view);
  };
  const NodePlace& place = place_of(edit.node);
  const auto view = place.graph.lock();
  if (view == nullptr) {
    for (const auto& [id, any] : graphs_) forget_in(*any);
    for (const auto& [index, capture] : captures_) forget_in(*capture.graph);
    return;
  }
  if (place.candidates.size() != 1) return forget_in(*view);
  const uint32_t index = place.candidates.front();
  // The child is read first, in case it is this very graph.
  const auto child_contents = child_contents_of(edit.work.get(), child);
  Graph* graph = view->open(writer_);
  if (graph == nullptr || index >= graph->nodes.size()) return;
  change(GraphWriter::open(graph->nodes[index]), edit, child_contents, site);
  const bool removes = edit.change == decode::EditNode::Change::kRemove;
  if (removes || child_contents != nullptr) view->drop_inner({index});
  if (removes) nodes_.erase(edit.node);
}

void Graphs::edit_edges(const Object* graph, const decode::EditEdges& edit) {
  const auto view = view_of(graph);
  Graph* contents = view != nullptr ? view->open(writer_) : nullptr;
  for (size_t i = 0; contents != nullptr && i < edit.from.size() && i < edit.to.size(); ++i) {
    const auto from = candidates_in(*view, edit.from[i].node);
    const auto to = candidates_in(*view, edit.to[i]);
    if (to.size() != 1 || to.front() >= contents->nodes.size() || (!edit.add && from.size() != 1)) {
      contents->is_order_unknown = true;
      return;
    }
    std::vector<Edge>& edges = GraphWriter::open(contents->nodes[to.front()]).dependencies;
    if (edit.add) add_edges(*view, {&edit.from[i], 1}, edges);
    if (!edit.add) std::erase_if(edges, [&](Edge edge) { return edge.from == from.front(); });
  }
}

void Graphs::forget(const Object& object) {
  if (object.kind() == Kind::kEvent) captured_events_.erase(object.id);
  if (object.kind() == Kind::kGraphExec) executables_.erase(object.id);
  if (object.kind() == Kind::kStream)
    std::erase_if(captures_, [&](const auto& each) { return each.second.origin == object.id; });
  const auto graph = object.kind() == Kind::kGraph ? graphs_.extract(object.id) : decltype(graphs_)::node_type{};
  if (graph.empty() || graph.mapped().use_count() > 1) return;
  for (const uint64_t handle : graph.mapped()->handles()) {
    if (place_of(handle).graph.lock() == graph.mapped()) nodes_.erase(handle);
  }
}

}  // namespace cuvet::model
