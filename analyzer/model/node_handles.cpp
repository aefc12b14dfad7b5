// The part of Graphs that works out which node a handle stands for. That is plain only for nodes added by hand.
#include <algorithm>

#include "analyzer/model/graphs.h"

namespace cuvet::model {
namespace {

// A handle that could stand for more nodes than this counts as unknown.
constexpr size_t kMaxCandidates = 256;

std::vector<uint32_t> listed_nodes(const Graph& graph, bool only_roots) {
  std::vector<uint32_t> indices;
  const auto is_live = [&](Edge edge) { return !graph.nodes[edge.from]->is_removed; };
  for (uint32_t index = 0; index < graph.nodes.size(); ++index) {
    const GraphNode& node = *graph.nodes[index];
    if (!node.is_removed && !(only_roots && std::ranges::any_of(node.dependencies, is_live))) indices.push_back(index);
  }
  return indices;
}

}  // namespace

const Graphs::NodePlace& Graphs::place_of(uint64_t handle) const {
  static const NodePlace kNowhere;
  const auto found = nodes_.find(handle);
  return found == nodes_.end() ? kNowhere : found->second;
}

std::span<const uint32_t> Graphs::candidates_in(const GraphView& graph, uint64_t handle) const {
  const NodePlace& place = place_of(handle);
  return place.graph.lock().get() == &graph ? place.candidates : std::span<const uint32_t>();
}

// An edge from a handle that could be several nodes comes from all of them. That is exact for the usual case, in which
// the program passes on a whole list that it was given.
void Graphs::add_edges(GraphView& graph, std::span<const decode::Dependency> dependencies, std::vector<Edge>& edges) {
  Graph* contents = dependencies.empty() ? nullptr : graph.open(writer_);
  if (contents == nullptr) return;
  std::set<Edge> present(edges.begin(), edges.end());
  for (const decode::Dependency& dependency : dependencies) {
    const auto candidates = candidates_in(graph, dependency.node);
    contents->is_order_unknown |= candidates.empty();
    for (const uint32_t index : candidates) {
      const Edge edge{index, dependency.is_on_start && candidates.size() == 1};
      if (index < contents->nodes.size() && present.insert(edge).second) edges.push_back(edge);
    }
  }
}

void Graphs::name_node(const std::shared_ptr<GraphView>& graph, uint32_t index, uint64_t handle) {
  graph->set_handle(index, handle);
  nodes_[handle] = {graph, {index}};
}

// Each handle stands for one of these nodes, in no known order.
void Graphs::name_among(const std::shared_ptr<GraphView>& graph, std::vector<uint32_t> indices,
                        std::span<const uint64_t> handles) {
  std::vector<uint64_t> unnamed(handles.begin(), handles.end());
  std::erase_if(unnamed, [&](uint64_t handle) { return handle == 0 || candidates_in(*graph, handle).size() == 1; });
  std::erase_if(indices, [&](uint32_t index) { return graph->handle_of(index) != 0; });
  if (unnamed.size() == 1 && indices.size() == 1) return name_node(graph, indices.front(), unnamed.front());
  if (indices.size() > kMaxCandidates || indices.size() < unnamed.size()) indices.clear();
  for (const uint64_t handle : unnamed) nodes_[handle] = {graph, indices};
}

void Graphs::list_nodes(const Object* graph, const decode::ListNodes& list) {
  const auto view = view_of(graph);
  const auto contents = view != nullptr && !list.nodes.empty() ? view->contents() : nullptr;
  if (contents == nullptr) return;
  // A clone's nodes have the same indices as the original's.
  if (list.original != 0) return name_among(view, place_of(list.original).candidates, list.nodes);
  if (list.are_roots)
    return name_among(view, contents->is_order_unknown ? std::vector<uint32_t>() : listed_nodes(*contents, true),
                      list.nodes);

  // Driver 580 lists all nodes in the order of their creation. That is not documented, so it is believed only if the
  // number of nodes and every handle that is already known agree with it.
  const std::vector<uint32_t> indices = listed_nodes(*contents, false);
  const auto fits = [&](uint32_t index, uint64_t handle) {
    const auto known = candidates_in(*view, handle);
    if (view->handle_of(index) != 0) return view->handle_of(index) == handle;
    return known.empty() || std::ranges::find(known, index) != known.end();
  };
  if (!std::ranges::equal(indices, list.nodes, fits)) return name_among(view, {}, list.nodes);
  for (size_t i = 0; i < indices.size(); ++i) name_node(view, indices[i], list.nodes[i]);
}

}  // namespace cuvet::model
