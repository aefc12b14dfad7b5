// The part of Graphs that follows stream capture.
#include <algorithm>
#include <utility>

#include "analyzer/model/graphs.h"

namespace cuvet::model {

const Capture* Graphs::capture_of(const Object* stream) const {
  for (const auto& [index, capture] : captures_) {
    if (stream != nullptr && capture.frontiers.contains(stream->id)) return &capture;
  }
  return nullptr;
}

bool Graphs::is_captured(const Object* event) const {
  const auto found = event == nullptr ? captured_events_.end() : captured_events_.find(event->id);
  return found != captured_events_.end() && captures_.contains(found->second.capture);
}

void Graphs::begin_capture(const Step& step, const decode::BeginCapture& begin, const Object* graph) {
  if (step.stream == nullptr || capture_of(step.stream) != nullptr) return;
  Capture& capture =
      captures_[step.site.index] = {view_of(graph), step.stream->id, step.site, begin.mode, begin.graph != 0};
  if (capture.graph == nullptr && capture.is_into_existing_graph) omissions_.add(Omission::kUnknownGraph);
  if (capture.graph == nullptr) capture.graph = std::make_shared<GraphView>();
  add_edges(*capture.graph, begin.dependencies, capture.frontiers[step.stream->id]);
}

void Graphs::capture_node(const Step& step, decode::Action work, const Object* child) {
  Capture* capture = editable_capture(step.stream);
  if (capture == nullptr) return;
  auto node = std::make_shared<GraphNode>(GraphNode{.site = step.site, .context = step.stream->context});
  if (auto contents = child_contents_of(&work, child)) node->children = {std::move(contents)};
  node->work = std::make_shared<const decode::Action>(std::move(work));
  if (const auto* launch = node->as<decode::Launch>()) node->is_device_updatable = launch->is_device_updatable;
  Graph* graph = capture->graph->open(writer_);
  if (graph == nullptr) return;
  const auto index = static_cast<uint32_t>(graph->nodes.size());
  node->dependencies = std::exchange(capture->frontiers[step.stream->id], {Edge{index}});
  std::erase_if(node->dependencies, [&](Edge edge) { return edge.from >= index; });
  graph->nodes.push_back(std::move(node));
}

void Graphs::capture_record(const Object& stream, const Object* event, bool is_on_start) {
  const Capture* capture = capture_of(&stream);
  if (capture == nullptr || event == nullptr) return;
  CapturedEvent& captured = captured_events_[event->id] = {capture->began.index, capture->frontiers.at(stream.id)};
  for (Edge& edge : captured.frontier) edge.is_on_start |= is_on_start;
}

void Graphs::capture_wait(const Object& stream, const Object* event) {
  if (!is_captured(event)) return;
  const CapturedEvent& captured = captured_events_.at(event->id);
  std::vector<Edge>& frontier = captures_.at(captured.capture).frontiers[stream.id];
  for (const Edge edge : captured.frontier) {
    if (std::ranges::find(frontier, edge) == frontier.end()) frontier.push_back(edge);
  }
}

void Graphs::update_capture(const Object* stream, const decode::UpdateCapture& update) {
  Capture* capture = editable_capture(stream);
  if (capture == nullptr) return;
  std::vector<Edge>& frontier = capture->frontiers[stream->id];
  if (update.replaces) frontier.clear();
  add_edges(*capture->graph, update.dependencies, frontier);
}

void Graphs::name_frontier(const Object& stream, std::span<const uint64_t> handles) {
  const Capture* capture = capture_of(&stream);
  const auto contents = capture != nullptr ? capture->graph->contents() : nullptr;
  if (contents == nullptr) return;
  std::vector<uint32_t> indices;
  for (const Edge edge : capture->frontiers.at(stream.id)) indices.push_back(edge.from);
  if (contents->is_order_unknown) indices.clear();
  name_among(capture->graph, std::move(indices), handles);
}

std::shared_ptr<GraphView> Graphs::end_capture(const Step& step) {
  const Capture* capture = capture_of(step.stream);
  if (capture == nullptr)
    return step.call->succeeded() ? std::make_shared<GraphView>(Graph::unknown(Omission::kUnknownGraph)) : nullptr;
  // Asked of a stream that only joined the capture, the driver refuses and the capture goes on.
  if (capture->origin != step.stream->id) return nullptr;
  const auto ended = captures_.extract(capture->began.index);
  return step.call->succeeded() && !ended.mapped().is_into_existing_graph ? ended.mapped().graph : nullptr;
}

}  // namespace cuvet::model
