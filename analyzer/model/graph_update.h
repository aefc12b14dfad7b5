// Updates an executable graph from another graph of the same shape.
#pragma once

#include "analyzer/model/graph.h"

namespace cuvet::model {

// Gives each node of `current` the work of its partner in `wanted`. The nodes keep their indices and stay disabled,
// since the program goes on naming them as it did. Returns false if it cannot pair them all.
bool take_work_of(const std::shared_ptr<Graph>& wanted, std::shared_ptr<Graph>& current, const GraphWriter& writer);

}  // namespace cuvet::model
