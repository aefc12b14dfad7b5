#include "analyzer/model/model.h"

#include <cuda.h>

#include <algorithm>

namespace cuvet::model {
namespace {

// The driver stages a pageable copy of up to this size and returns; with a larger one it may wait for earlier work.
constexpr uint64_t kLargestStagedCopy = 64 << 10;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

bool is_pageable(const MemoryUse& use) {
  return !use.range->is_device_side && (use.block == nullptr || !use.block->is_alive());
}

bool is_on_host(const MemoryUse& use) {
  return is_pageable(use) || (use.block != nullptr && use.block->is_host_memory());
}

bool host_can_see(const MemoryUse& use) {
  return is_on_host(use) || (use.block != nullptr && use.block->memory == MemoryKind::kManaged);
}

// Whether the step shows its stream's progress to the host or another process, in a way that the trace cannot follow.
bool signals_unseen(const Step& step, const Object* event) {
  if (step.as<decode::RecordEvent>() != nullptr) return event != nullptr && event->is_shared;
  if (step.as<decode::Marker>() == nullptr && step.as<decode::WaitUnseen>() == nullptr) return false;
  const trace::Function& function = *(step.node ? step.node : step.site).function;
  return function.call_class == trace::CallClass::kSignal || function.name.find("BatchMemOp") != std::string::npos ||
         function.name.find("SemaphoresSignal") != std::string::npos;
}

}  // namespace

void Model::replay(const trace::ScopeEdge& edge, Observer& observer) {
  if (const std::optional<Scope> ended = scopes_.apply(edge))
    observer.scope_ended(*ended, std::max(ended->start, edge.time));
}

void Model::replay(const trace::Call& call, Observer& observer) {
  observer_ = &observer;
  streams_.set_time(call.enter);
  for (const trace::Remark& remark : call.remarks) {
    if (remark.kind == trace::RemarkKind::kHostMemory) host_regions_.insert(remark.value >> trace::kHostRegionBits);
  }
  step_.call = &call;
  step_.site = site_of(call);
  step_.site.scopes = scopes_.path_of(call.thread);
  for (const decode::Action& action : decoder_.decode(call)) {
    objects_.tidy([&](const Object& object) {
      if (object.is_alive()) observer.ended(object);
      streams_.forget(object);
      graphs_.forget(object);
      contexts_.erase(object.id);
    });
    resolve(action, step_);
    observer.inspect(step_);
    if (step_.is_captured) {
      if (call.succeeded()) graphs_.capture(step_, event_or_graph_of(step_));
    } else if (call.succeeded() || step_.as<decode::EndCapture>() != nullptr ||
               (step_.failed_with(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) &&
                step_.as<decode::PeerAccess>() != nullptr)) {
      apply(step_);
    } else if (call.function->library == trace::Library::kJitLink && step_.as<decode::Create>() != nullptr) {
      // It gives a handle even when it fails, for the sake of its log.
      objects_.displace_dead(Kind::kJitLink);
    }
  }
}

void Model::apply(const Step& step) {
  using namespace decode;
  const auto graph = [&](uint64_t handle) { return objects_.find({Kind::kGraph, handle}); };
  const auto child_of = [&](const std::shared_ptr<const Action>& work) {
    const auto* launch = work == nullptr ? nullptr : std::get_if<LaunchGraph>(&work->operation);
    return launch == nullptr ? nullptr : objects_.find(launch->graph);
  };
  std::visit(
      Overloaded{
          [&](const Create& operation) { create(step, operation); },
          [&](const Retain& retain) {
            const Object* known = objects_.find(retain.handle);
            if (known != nullptr && known->is_alive()) return void(++objects_.edit(*known).references);
            if (retain.handle.kind == Kind::kPhysicalMemory)
              create(step, {.handle = retain.handle, .device = known != nullptr ? known->device : kNoDevice});
          },
          [&](const Destroy& destroy) {
            if (destroy.handle.kind == Kind::kContext) context_setters_[step.site.thread] = step.site;
            if (step.target == nullptr || !step.target->is_alive()) return;
            if (destroy.handle.kind == Kind::kModule || destroy.handle.kind == Kind::kLibrary ||
                destroy.handle.kind == Kind::kArray)
              wait_for_device(step.target, step);
            if (step.target->references <= 1 || --objects_.edit(*step.target).references == 0)
              end(*step.target, step.site);
          },
          [&](const Allocate& operation) { allocate(step, operation); },
          [&](const Free& operation) { free(step, operation); },
          [&](const SetContext&) { context_setters_[step.site.thread] = step.site; },
          [&](const SyncMemoryOperations&) { memory_operations_wait_ = true; },
          [&](const PrimaryContext& change) { change_primary_context(step, change); },
          [&](const PeerAccess& access) {
            const Object* peer = objects_.find({Kind::kContext, access.peer});
            if (peer == nullptr || step.context == nullptr) return;
            if (access.enabled) peers_.emplace(step.context->id, peer->context);
            if (!access.enabled) peers_.erase({step.context->id, peer->context});
          },
          [&](const SetAccess& access) { set_access(access); },
          [&](const SetPool& choice) {
            const Object* pool = objects_.find({Kind::kPool, choice.pool});
            chosen_pools_[choice.device] =
                pool != nullptr ? pool->id
                                : add({.name = {Kind::kPool}, .handle = choice.pool, .is_borrowed = true}).id;
          },
          [&](const BeginCapture& begin) { graphs_.begin_capture(step, begin, graph(begin.graph)); },
          [&](const EndCapture& ended) {
            auto contents = graphs_.end_capture(step);
            if (contents == nullptr || ended.graph == 0) return;
            graphs_.add(add({.name = {Kind::kGraph}, .handle = ended.graph, .created = step.site}),
                        std::move(contents));
          },
          [&](const UpdateCapture&) { graphs_.lose_capture_order(step.stream); },
          [&](const AddNode& node) {
            graphs_.add_node(graph(node.graph), node, child_of(node.work), step.site);
            if (const Object* moved = graph(node.moved_child)) objects_.edit(*moved).is_borrowed = true;
          },
          [&](const EditNode& edit) {
            graphs_.edit_node(objects_.find({Kind::kGraphExec, edit.exec}), edit, child_of(edit.work), step.site);
          },
          [&](const ListNodes& list) { graphs_.list_nodes(graph(list.graph), list); },
          [&](const EditEdges& edit) { graphs_.edit_edges(graph(edit.graph), edit); },
          [&](const CopyGraph& copy) {
            if (copy.target.kind != Kind::kGraph && copy.target.kind != Kind::kGraphExec) return;
            const Object* target =
                copy.is_update ? objects_.find(copy.target)
                               : &add({.name = {copy.target.kind}, .handle = copy.target.value, .created = step.site});
            if (target != nullptr) graphs_.copy(*target, graph(copy.source), copy.is_update);
          },
          [&](const LaunchGraph&) { launch_graph(step); },
          [&](const auto&) { apply_ordering(step); },
      },
      step.action->operation);
}

void Model::apply_ordering(const Step& step) {
  using namespace decode;
  const auto context_of = [&](Handle handle) {
    const Object* context = handle.value == 0 ? step.current : objects_.find(handle);
    return context != nullptr ? context->context : ObjectId::kNone;
  };
  const Object* event = event_or_graph_of(step);
  if (step.queue != nullptr && signals_unseen(step, event) && !ordering().is_blind(step.queue->clock))
    streams_.ordering().complete(step.queue->clock, step.site.time, step.site);
  if (const auto* wait = step.as<Synchronize>()) {
    const Object* target = wait->target.kind == Kind::kStream ? step.stream : objects_.find(wait->target);
    if (wait->target.kind == Kind::kContext)
      return streams_.host_waited_for_context(context_of(wait->target), step.site, step.call->exit);
    if (target == nullptr) return streams_.ordering().complete_all(step.site);
    if (target->is_alive()) streams_.host_waited(*target, step);
    // cuEventElapsedTime succeeds only when both of its events are complete.
    for (const Object* other : step.handles) {
      if (other != target && other->kind() == Kind::kEvent && other->is_alive()) streams_.host_waited(*other, step);
    }
  } else if (const auto* start = step.as<HostFunctionStart>()) {
    streams_.host_function_started(start->token, step.site.time);
  } else if (const auto* awaited = step.as<WaitEvent>()) {
    if (awaited->context) streams_.wait_context(context_of(*awaited->context), event);
    if (step.queue != nullptr) streams_.wait(*step.queue, event, step.site);
  } else if (event != nullptr && event->is_alive()) {
    const auto* record = step.as<RecordEvent>();
    graphs_.recorded_outside_capture(*event);
    if (record != nullptr && record->context) streams_.record_context(*event, context_of(*record->context));
    if (step.queue != nullptr) streams_.record(*event, step.queue->clock);
  } else if (step.queue != nullptr) {
    if (const auto* transfer = step.as<Transfer>(); transfer != nullptr && !step.node) after_transfer(step, *transfer);
    if (const auto* function = step.as<HostFunction>())
      streams_.expect_host_function(function->token, step.queue->clock, step.site);
    if (step.as<WaitUnseen>() != nullptr) streams_.wait_unseen(*step.queue);
  }
}

// Wherever the driver may wait, it is taken to: a missed race is better than an invented one.
void Model::after_transfer(const Step& step, const decode::Transfer& transfer) {
  Ordering& ordering = streams_.ordering();
  if (transfer.form == decode::Transfer::Form::kPeerCopy && !transfer.is_async) return ordering.complete_all(step.site);
  const auto writes_pageable = [](const MemoryUse& use) {
    return is_pageable(use) && use.range->access == decode::Access::kWrite;
  };
  const bool is_between_hosts =
      step.memory.size() == 2 && std::ranges::all_of(step.memory, host_can_see) &&
      (std::ranges::any_of(step.memory, is_pageable) || std::ranges::all_of(step.memory, is_on_host));
  const bool waits = transfer.is_async ? is_between_hosts || std::ranges::any_of(step.memory, writes_pageable)
                                       : memory_operations_wait_ || std::ranges::any_of(step.memory, host_can_see);
  if (waits) return ordering.complete(step.queue->clock, step.call->exit, step.site);
  if (std::ranges::any_of(step.memory, [](const MemoryUse& use) {
        return is_pageable(use) && use.range->bytes() > kLargestStagedCopy;
      })) {
    Clock earlier = step.queue->clock;
    for (Epoch& epoch : earlier.epochs) epoch.tick -= epoch == step.epoch ? 1 : 0;
    ordering.complete(earlier, step.call->exit, step.site);
  }
}

// Releasing memory or code waits for all work that could still use it.
void Model::wait_for_device(const Object* object, const Step& step) {
  const bool is_everywhere =
      object->device == kNoDevice || (object->kind() == Kind::kMemory && object->memory != MemoryKind::kDevice);
  for (const ObjectId id : contexts_) {
    const Object* context = objects_.get(id);
    if (is_everywhere || context->device == object->device || context == step.context ||
        peers_.contains({id, object->context})) {
      streams_.host_waited_for_context(id, step.site, step.call->exit);
    }
  }
}

void Model::launch_graph(const Step& launch) {
  Executable* executable =
      launch.queue == nullptr || launch.node ? nullptr : graphs_.executable(event_or_graph_of(launch));
  if (executable == nullptr) return;
  Ordering& ordering = streams_.ordering();
  const Plan& plan = *executable->plan;
  ordering.join(launch.queue->clock, executable->last_launch);
  std::vector<Queue> side_branches(plan.branches - 1);
  for (Queue& branch : side_branches) branch = ordering.new_queue();
  std::vector<Clock> clocks(plan.branches > 1 ? plan.steps.size() : 0);

  Step& step = node_step_;
  step = launch;
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const Plan::Step& planned = plan.steps[index];
    step.queue = planned.branch == 0 ? launch.queue : &side_branches[planned.branch - 1];
    for (const uint32_t earlier : planned.after) {
      if (plan.steps[earlier].branch != planned.branch) ordering.join(step.queue->clock, clocks[earlier]);
    }
    if (const GraphNode* node = planned.node;
        node != nullptr && node->is_enabled && node->work != nullptr && node->child == nullptr) {
      step.action = node->work.get();
      step.node = node->site;
      step.epoch = ordering.advance(*step.queue);
      // A graph can span devices. A captured node runs where its stream did; for others the trace does not say.
      step.context = contexts_.size() == 1 ? launch.context : objects_.get(node->context);
      resolve_uses(step);
      observer_->inspect(step);
      apply(step);
    }
    if (!clocks.empty()) clocks[index] = step.queue->clock;
  }
  for (const Queue& branch : side_branches) {
    ordering.join(launch.queue->clock, branch.clock);
    ordering.retire(branch);
  }
  executable->last_launch = launch.queue->clock;
}

}  // namespace cuvet::model
