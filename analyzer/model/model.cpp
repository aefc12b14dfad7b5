#include "analyzer/model/model.h"

#include <cuda.h>

namespace cuvet::model {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

const decode::Launch* launch_of(const decode::Action& action) { return std::get_if<decode::Launch>(&action.operation); }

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
  const std::span<const decode::Action> actions = decoder_.decode(call);
  const decode::Launch* together = actions.size() > 1 && !call.failed() ? launch_of(actions.front()) : nullptr;
  if (together != nullptr && together->joins_before) join_streams(actions);
  for (const decode::Action& action : actions) {
    objects_.tidy([&](const Object& object) {
      if (object.is_alive()) observer.ended(object);
      streams_.forget(object);
      graphs_.forget(object);
      contexts_.erase(object.id);
    });
    resolve(action, step_);
    observer.inspect(step_);
    if (step_.is_captured) {
      if (call.succeeded()) capture(step_);
    } else if (call.succeeded() || step_.as<decode::EndCapture>() != nullptr ||
               (step_.failed_with(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) &&
                step_.as<decode::PeerAccess>() != nullptr)) {
      apply(step_);
    } else if (call.function->library == trace::Library::kJitLink && step_.as<decode::Create>() != nullptr) {
      // It gives a handle even when it fails, for the sake of its log.
      objects_.displace_dead(Kind::kJitLink);
    }
  }
  if (together != nullptr && together->joins_after) join_streams(actions);
}

void Model::apply(const Step& step) {
  using namespace decode;
  std::visit(Overloaded{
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
                       destroy.handle.kind == Kind::kArray || destroy.handle.kind == Kind::kMipmappedArray)
                     wait_for_device(step.target, step);
                   if (step.target->references <= 1 || --objects_.edit(*step.target).references == 0)
                     end(*step.target, step.site);
                 },
                 [&](const Allocate& operation) { allocate(step, operation); },
                 [&](const Free& operation) { free(step, operation); },
                 [&](const SetContext&) { context_setters_[step.site.thread] = step.site; },
                 [&](const SyncMemoryOperations& setting) { set_sync_memory_operations(step, setting); },
                 [&](const PrimaryContext& change) { change_primary_context(step, change); },
                 [&](const PeerAccess& access) {
                   const Object* peer = resolve_context({Kind::kContext, access.peer}, step);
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
                 [&](const BeginCapture& begin) { graphs_.begin_capture(step, begin, graph_named(begin.graph)); },
                 [&](const EndCapture& ended) { end_capture(step, ended); },
                 [&](const UpdateCapture& update) { graphs_.update_capture(step.stream, update); },
                 [&](const InspectCapture& inspected) { inspect_capture(step, inspected); },
                 [&](const AddNode& node) { add_node(step, node); },
                 [&](const EditNode& edit) { edit_node(step, edit); },
                 [&](const ListNodes& list) { graphs_.list_nodes(graph_named(list.graph), list); },
                 [&](const EditEdges& edit) { graphs_.edit_edges(graph_named(edit.graph), edit); },
                 [&](const CopyGraph& copy) { copy_graph(step, copy); },
                 [&](const UploadGraph& upload) { upload_graph(step, objects_.find(upload.graph)); },
                 [&](const LaunchGraph& launch) { launch_graph(step, objects_.find(launch.graph)); },
                 [&](const auto&) { apply_ordering(step); },
             },
             step.action->operation);
}

Omissions Model::omissions() const {
  Omissions all = omissions_;
  all.add(Omission::kTooManyStreams, ordering().timelines_dropped());
  return all;
}

}  // namespace cuvet::model
