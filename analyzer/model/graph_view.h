// A graph as the program names it: one of its own, or a child graph or conditional body within one of those.
#pragma once

#include <map>

#include "analyzer/model/graph.h"

namespace cuvet::model {

class GraphView : public std::enable_shared_from_this<GraphView> {
 public:
  struct Path {
    std::shared_ptr<GraphView> outermost;
    std::vector<Slot> slots;
  };

  explicit GraphView(std::shared_ptr<Graph> contents = std::make_shared<Graph>()) : contents_(std::move(contents)) {}
  GraphView(const GraphView&) = delete;
  GraphView& operator=(const GraphView&) = delete;
  ~GraphView();

  // These give nothing once the graph around it is gone, or if it lies too deep.
  std::optional<Path> path();
  std::shared_ptr<Graph> contents();
  Graph* open(const GraphWriter& writer);

  std::shared_ptr<GraphView> inner(Slot slot);
  // From now on `moved` names the graph in the slot, which must already hold its contents.
  void take_over(Slot slot, const std::shared_ptr<GraphView>& moved);
  void drop_inner(Slot slot) { inner_.erase(slot); }

  // The program learns a captured or cloned node's handle only when it asks, and until then it is 0.
  [[nodiscard]] uint64_t handle_of(uint32_t node) const { return node < handles_.size() ? handles_[node] : 0; }
  [[nodiscard]] const std::vector<uint64_t>& handles() const { return handles_; }
  void set_handle(uint32_t node, uint64_t handle);

 private:
  std::shared_ptr<Graph> contents_;  // null if it lies within another
  std::weak_ptr<GraphView> outer_;
  Slot slot_;
  std::map<Slot, std::shared_ptr<GraphView>> inner_;
  std::vector<uint64_t> handles_;
};

}  // namespace cuvet::model
