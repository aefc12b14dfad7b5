#include "analyzer/model/graph_view.h"

#include <algorithm>

namespace cuvet::model {

GraphView::~GraphView() {
  for (auto& [slot, view] : inner_) release_without_recursion(std::move(view));
}

std::optional<GraphView::Path> GraphView::path() {
  Path path{shared_from_this()};
  while (path.outermost->contents_ == nullptr) {
    path.slots.push_back(path.outermost->slot_);
    path.outermost = path.outermost->outer_.lock();
    if (path.outermost == nullptr || path.slots.size() > Graph::kMaxNesting) return std::nullopt;
  }
  std::ranges::reverse(path.slots);
  return path;
}

std::shared_ptr<Graph> GraphView::contents() {
  const std::optional<Path> found = path();
  return found ? graph_at(found->outermost->contents_, found->slots) : nullptr;
}

Graph* GraphView::open(const GraphWriter& writer) {
  const std::optional<Path> found = path();
  return found ? writer.open(found->outermost->contents_, found->slots) : nullptr;
}

std::shared_ptr<GraphView> GraphView::inner(Slot slot) {
  if (!inner_.contains(slot)) take_over(slot, std::make_shared<GraphView>(nullptr));
  return inner_.at(slot);
}

void GraphView::take_over(Slot slot, const std::shared_ptr<GraphView>& moved) {
  moved->contents_ = nullptr;
  moved->outer_ = weak_from_this();
  moved->slot_ = slot;
  inner_[slot] = moved;
}

void GraphView::set_handle(uint32_t node, uint64_t handle) {
  if (node >= handles_.size()) handles_.resize(size_t{node} + 1);
  handles_[node] = handle;
}

}  // namespace cuvet::model
