// The order in which a launch runs the nodes of a graph.
#pragma once

#include <set>

#include "analyzer/model/graph.h"

namespace cuvet::model {

// A graph flattened for launching: children are inlined, and each step comes after those it depends on.
struct Plan {
  // For steps and edges together. A graph that is made its own child doubles with each call.
  static constexpr size_t kMaxSize = size_t{4} << 20;

  struct Step {
    const GraphNode* node;  // null where branches only meet
    std::vector<uint32_t> after;
    uint32_t branch = 0;  // the steps of one branch follow each other
    bool is_conditional = false;
    bool is_tentative = false;
  };
  std::vector<Step> steps;
  uint32_t branches = 1;
  std::set<Omission> omissions;
  bool may_order_anything = false;

  // The plan is valid until the graph changes.
  static Plan of(const Graph& graph);
};

}  // namespace cuvet::model
