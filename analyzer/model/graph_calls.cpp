// The part of Model that captures, builds and launches graphs.
#include <algorithm>

#include "analyzer/model/model.h"

namespace cuvet::model {
namespace {

// The driver makes no node of these.
bool does_nothing(const Step& step) {
  if (const auto* transfer = step.as<decode::Transfer>())
    return !transfer->ranges.empty() && std::ranges::all_of(transfer->ranges, &decode::Range::empty);
  if (const auto* allocate = step.as<decode::Allocate>()) return allocate->address == 0;
  const auto* free = step.as<decode::Free>();
  return free != nullptr && free->address == 0;
}

}  // namespace

const Object* Model::child_of(const decode::Action* work) const {
  const auto* launch = work == nullptr ? nullptr : std::get_if<decode::LaunchGraph>(&work->operation);
  return launch == nullptr ? nullptr : objects_.find(launch->graph);
}

void Model::capture(const Step& step) {
  const Object& stream = *step.stream;
  if (const auto* wait = step.as<decode::WaitEvent>(); wait != nullptr && !wait->is_external)
    return graphs_.capture_wait(stream, event_named(wait->event, step));
  if (const auto* record = step.as<decode::RecordEvent>(); record != nullptr && !record->is_external)
    return graphs_.capture_record(stream, event_named(record->event, step));
  if (does_nothing(step)) return;

  decode::Action work = *step.action;
  if (auto* launch = std::get_if<decode::Launch>(&work.operation)) {
    *launch = launch->kept();
    // In a capture its events only make edges, and a launch of the graph does not record them.
    launch->start_event = launch->end_event = 0;
  } else if (auto* allocate = std::get_if<decode::Allocate>(&work.operation)) {
    // The node takes its place and its access from the pool as that is now.
    if (const Object* pool = pool_of(step, *allocate)) {
      allocate->device = pool->device;
      allocate->placement = pool->placement;
      allocate->access = pool->access;
    }
    allocate->kind = MemoryKind::kGraph;
  }
  graphs_.capture_node(step, std::move(work), child_of(step.action));
  if (const auto* launch = step.as<decode::Launch>()) {
    graphs_.capture_record(stream, event_named(launch->start_event, step), true);
    graphs_.capture_record(stream, event_named(launch->end_event, step));
  }
}

void Model::inspect_capture(const Step& step, const decode::InspectCapture& inspected) {
  const Capture* capture = graphs_.capture_of(step.stream);
  if (capture == nullptr) return;
  if (inspected.graph != 0 && graphs_.view_of(graph_named(inspected.graph)) != capture->graph)
    graphs_.add(add({.name = {Kind::kGraph}, .handle = inspected.graph, .is_borrowed = true}), capture->graph);
  graphs_.name_frontier(*step.stream, inspected.nodes);
}

void Model::end_capture(const Step& step, const decode::EndCapture& ended) {
  auto view = graphs_.end_capture(step);
  if (view == nullptr || ended.graph == 0) return;
  graphs_.add(add({.name = {Kind::kGraph}, .handle = ended.graph, .created = step.site}), std::move(view));
}

void Model::add_node(const Step& step, const decode::AddNode& node) {
  const Object* child = child_of(node.work.get());
  const auto bodies = graphs_.add_node(graph_named(node.graph), node, child, step.site);
  if (node.moves_child && child != nullptr) objects_.edit(*child).is_borrowed = true;
  for (size_t i = 0; i < bodies.size(); ++i) {
    const uint64_t handle = std::get<decode::Conditional>(node.work->operation).bodies[i];
    graphs_.add(add({.name = {Kind::kGraph}, .handle = handle, .is_borrowed = true, .created = step.site}), bodies[i]);
  }
}

void Model::edit_node(const Step& step, const decode::EditNode& edit) {
  const Object* child = child_of(edit.work.get());
  if (edit.exec == 0) return graphs_.edit_node(edit, child, step.site);
  graphs_.edit_executable_node(objects_.find({Kind::kGraphExec, edit.exec}), edit, child, step.site);
}

void Model::copy_graph(const Step& step, const decode::CopyGraph& copy) {
  const Object* source = graph_named(copy.source);
  if (copy.is_update) return graphs_.update(objects_.find(copy.target), source);
  if (copy.target.kind != Kind::kGraph && copy.target.kind != Kind::kGraphExec) return;
  const Object& target = add({.name = {copy.target.kind}, .handle = copy.target.value, .created = step.site});
  if (target.kind() == Kind::kGraph) return graphs_.clone(target, source);
  graphs_.instantiate(target, source, copy.frees_on_launch);
  if (copy.launches_from_device) omissions_.add(Omission::kDeviceLaunch);
  upload_graph(step, &target);
}

void Model::upload_graph(const Step& step, const Object* exec) {
  Executable* executable = step.queue != nullptr ? graphs_.executable(exec) : nullptr;
  if (executable == nullptr) return;
  streams_.ordering().join(step.queue->clock, executable->last_use);
  executable->last_use = step.queue->clock;
}

void Model::launch_graph(const Step& launch, const Object* exec) {
  if (launch.queue == nullptr || launch.node) return;
  Ordering& ordering = streams_.ordering();
  Executable* executable = graphs_.executable(exec);
  if (executable == nullptr) {
    if (exec == nullptr) omissions_.add(Omission::kUnknownGraph);
    return ordering.complete_all(launch.site);
  }
  const Plan& plan = graphs_.plan_of(*executable);
  for (const Omission omission : plan.omissions) omissions_.add(omission);
  ordering.join(launch.queue->clock, executable->last_use);
  // Nodes that are not known could wait for any earlier work, and tell any later work of this.
  if (plan.may_order_anything) ordering.complete_all(launch.site);
  node_step_ = launch;
  if (executable->frees_on_launch) free_previous_allocations(launch, plan);
  run_plan(launch, plan);
  if (plan.may_order_anything) ordering.complete_all(launch.site);
  executable->last_use = launch.queue->clock;
}

void Model::free_previous_allocations(const Step& launch, const Plan& plan) {
  for (const Plan::Step& planned : plan.steps) {
    const auto* allocate = planned.node != nullptr ? planned.node->as<decode::Allocate>() : nullptr;
    const Object* block = allocate != nullptr ? objects_.block_at(allocate->address) : nullptr;
    // Another graph's allocation can have the same address.
    if (block == nullptr || !block->is_alive() || block->created.index != planned.node->site.index) continue;
    const decode::Action free{decode::Free{MemoryKind::kPool, allocate->address, 0, true}};
    run_node(*planned.node, free, launch);
    apply(node_step_);
  }
}

void Model::run_plan(const Step& launch, const Plan& plan) {
  Ordering& ordering = streams_.ordering();
  std::vector<Queue> side_branches(plan.branches - 1);
  for (Queue& branch : side_branches) branch = ordering.new_queue();
  std::vector<Clock> clocks(plan.branches > 1 ? plan.steps.size() : 0);

  Step& step = node_step_;
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const Plan::Step& planned = plan.steps[index];
    step.queue = planned.branch == 0 ? launch.queue : &side_branches[planned.branch - 1];
    for (const uint32_t earlier : planned.after) {
      if (plan.steps[earlier].branch != planned.branch) ordering.join(step.queue->clock, clocks[earlier]);
    }
    if (const GraphNode* node = planned.node;
        node != nullptr && node->is_enabled && node->work != nullptr && node->children.empty()) {
      step.is_tentative = planned.is_tentative;
      run_node(*node, *node->work, launch);
      // Work that may not run orders nothing beyond its own branch.
      if (!planned.is_conditional) apply(step);
    }
    if (!clocks.empty()) clocks[index] = step.queue->clock;
  }
  for (const Queue& branch : side_branches) {
    ordering.join(launch.queue->clock, branch.clock);
    ordering.retire(branch);
  }
}

// Shows the observer a node's work as the next step on its branch.
void Model::run_node(const GraphNode& node, const decode::Action& action, const Step& launch) {
  Step& step = node_step_;
  step.action = &action;
  step.node = node.site;
  step.epoch = streams_.ordering().advance(*step.queue);
  resolve_uses(step);
  // A graph can span devices. A captured node runs where its stream did, and a module's kernel in the module's context.
  // For other nodes the trace does not say.
  const bool names_kernel =
      node.context == ObjectId::kNone && node.as<decode::Launch>() != nullptr && !step.handles.empty();
  step.context = contexts_.size() == 1 ? launch.context
                                       : objects_.get(names_kernel ? step.handles.front()->context : node.context);
  observer_->inspect(step);
}

}  // namespace cuvet::model
