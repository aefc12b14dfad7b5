// The part of Graphs that follows executable graphs.
#include "analyzer/model/graph_update.h"
#include "analyzer/model/graphs.h"

namespace cuvet::model {
namespace {

// Past this many steps all plans are dropped, and made again when they are needed.
constexpr size_t kMaxKeptSteps = size_t{1} << 20;

}  // namespace

Executable* Graphs::executable(const Object* exec) {
  const auto found = exec == nullptr ? executables_.end() : executables_.find(exec->id);
  return found == executables_.end() ? nullptr : &found->second;
}

const Plan& Graphs::plan_of(Executable& executable) {
  if (executable.plan) return *executable.plan;
  if (planned_steps_ > kMaxKeptSteps) {
    for (auto& [id, other] : executables_) other.plan.reset();
    planned_steps_ = 0;
  }
  executable.plan = Plan::of(*executable.graph);
  planned_steps_ += executable.plan->steps.size();
  return *executable.plan;
}

void Graphs::instantiate(const Object& exec, const Object* source, bool frees_on_launch) {
  executables_[exec.id] = {.graph = contents_of(source), .source = view_of(source), .frees_on_launch = frees_on_launch};
}

void Graphs::update(const Object* exec, const Object* source) {
  Executable* known = executable(exec);
  if (known == nullptr) return;
  known->plan.reset();
  const auto wanted = contents_of(source);
  // Pairing the nodes matters only if some are disabled or the program can still name them.
  const bool needs_pairs = known->has_disabled_nodes || !known->source.expired();
  if (needs_pairs && take_work_of(wanted, known->graph, writer_)) return;
  known->graph = known->has_disabled_nodes ? Graph::unknown(Omission::kUnknownNode) : wanted;
  known->source.reset();
}

void Graphs::edit_executable_node(const Object* exec, const decode::EditNode& edit, const Object* child,
                                  const Site& site) {
  Executable* known = executable(exec);
  if (known == nullptr) return;
  known->plan.reset();
  known->has_disabled_nodes |= edit.change == decode::EditNode::Change::kDisable;
  const auto wanted = child_contents_of(edit.work.get(), child);
  const NodePlace& place = place_of(edit.node);
  const auto view = place.graph.lock();
  const auto path = view != nullptr ? view->path() : std::nullopt;
  const auto source = known->source.lock();
  const bool is_placed = path && path->outermost == source;
  Graph* graph = writer_.open(known->graph, is_placed ? path->slots : std::span<const Slot>());
  if (graph == nullptr) return;
  if (!is_placed || place.candidates.size() != 1 || place.candidates.front() >= graph->nodes.size()) {
    if (edit.change != decode::EditNode::Change::kEnable) graph->loss = Omission::kUnknownNode;
    return forget_nodes_like(edit, *graph, is_placed ? view.get() : source.get());
  }
  GraphNode& node = GraphWriter::open(graph->nodes[place.candidates.front()]);
  const bool is_paired =
      wanted != nullptr && node.children.size() == 1 && take_work_of(wanted, node.children[0], writer_);
  change(node, edit, wanted == nullptr || is_paired ? nullptr : Graph::unknown(Omission::kUnknownNode), site);
}

}  // namespace cuvet::model
