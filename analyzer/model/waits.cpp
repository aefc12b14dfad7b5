// The part of Model that follows events and waits.
#include "analyzer/model/model.h"

namespace cuvet::model {
namespace {

// Whether the step shows its stream's progress to the host or another process, in a way that the trace cannot follow.
bool signals_unseen(const Step& step) {
  if (const auto* marker = step.as<decode::Marker>()) return marker->signals;
  const auto* wait = step.as<decode::WaitUnseen>();
  return wait != nullptr && wait->signals;
}

ObjectId work_context_of(const Object* context) {
  return context != nullptr ? context->work_context() : ObjectId::kNone;
}

}  // namespace

void Model::apply_ordering(const Step& step) {
  using namespace decode;
  if (const auto* wait = step.as<Synchronize>()) return synchronize(step, *wait);
  if (step.as<ImplicitWait>() != nullptr && step.current != nullptr)
    return streams_.host_waited_for_context(step.current->work_context(), step.site, step.call->exit);
  if (const auto* start = step.as<HostFunctionStart>())
    return streams_.host_function_started(start->token, step.site.time);
  // Any read may be the polling of a flag.
  if (const auto* access = step.as<HostAccess>(); access != nullptr && access->kind == HostAccess::Kind::kRead) {
    if (const Object* block = objects_.block_at(access->address)) streams_.host_waited(*block, step);
  }
  const auto* awaited = step.as<WaitEvent>();
  if (awaited != nullptr && awaited->context) {
    return streams_.wait_context(work_context_of(resolve_context(*awaited->context, step)),
                                 event_named(awaited->event, step), step.site);
  }
  const auto* record = step.as<RecordEvent>();
  if (record != nullptr && record->context) {
    const Object* event = event_named(record->event, step);
    if (event == nullptr || !event->is_alive()) return;
    graphs_.recorded_outside_capture(*event);
    return streams_.record_context(*event, work_context_of(resolve_context(*record->context, step)), step.call->enter);
  }
  if (step.queue == nullptr) return;

  const Clock& clock = step.queue->clock;
  if (const auto* launch = step.as<Launch>()) {
    for (const MemoryUse& use : step.memory) {
      if (use.block != nullptr && (use.block->is_host_memory() || use.block->memory == MemoryKind::kManaged))
        streams_.add_flag_setter(*use.block, clock);
    }
    if (launch->start_event != 0) record_event(launch->start_event, step, clock.before(step.epoch));
    if (launch->end_event != 0) record_event(launch->end_event, step, clock);
    return;
  }
  if (signals_unseen(step) || step.as<WaitUnseen>() != nullptr) omissions_.add(Omission::kUnseenSignal);
  if (signals_unseen(step) && !ordering().is_blind(clock))
    streams_.ordering().complete(clock, step.site.time, step.site);
  if (record != nullptr) record_event(record->event, step, clock);
  if (awaited != nullptr) streams_.wait(*step.queue, event_named(awaited->event, step), step.site);
  if (const auto* transfer = step.as<Transfer>(); transfer != nullptr && !step.node) after_transfer(step, *transfer);
  if (const auto* function = step.as<HostFunction>()) streams_.expect_host_function(function->token, clock, step.site);
  if (step.as<WaitUnseen>() != nullptr) streams_.wait_unseen(*step.queue);
  if (const auto* marker = step.as<Marker>(); marker != nullptr && marker->touches_unknown_memory)
    omissions_.add(Omission::kDecompression);
}

void Model::record_event(uint64_t handle, const Step& step, const Clock& clock) {
  const Object* event = event_named(handle, step);
  if (event == nullptr || !event->is_alive()) return;
  // Another process may wait for it, and then tell this one.
  if (event->is_shared && !ordering().is_blind(clock)) streams_.ordering().complete(clock, step.site.time, step.site);
  graphs_.recorded_outside_capture(*event);
  streams_.record(*event, clock, step.call->enter);
}

void Model::synchronize(const Step& step, const decode::Synchronize& wait) {
  if (wait.target.kind == Kind::kContext) {
    const Object* context = resolve_context(wait.target, step);
    streams_.host_waited_for_context(work_context_of(context), step.site, step.call->exit);
    if (context == nullptr || context->created) return;
    // A context that was not seen being made may be the device's primary one, or one of that one's green contexts.
    for (const auto& [device, primary] : primary_contexts_) {
      if (context->device == kNoDevice || context->device == device)
        streams_.host_waited_for_context(primary, step.site, step.call->exit);
    }
    return;
  }
  const Object* target = wait.target.kind == Kind::kStream ? step.stream : objects_.find(wait.target);
  if (target == nullptr) return streams_.ordering().complete_all(step.site);
  if (target->is_alive()) streams_.host_waited(*target, step);
  // cuEventElapsedTime succeeds only when both of its events are complete.
  for (const Object* other : step.handles) {
    if (other != target && other->kind() == Kind::kEvent && other->is_alive()) streams_.host_waited(*other, step);
  }
}

// Makes the streams of a launch on several devices wait for each other.
void Model::join_streams(std::span<const decode::Action> launches) {
  Clock all;
  std::vector<Queue*> queues;
  for (const decode::Action& launch : launches) {
    const Object* stream = objects_.find({Kind::kStream, launch.stream});
    if (stream == nullptr || !stream->is_alive()) continue;
    queues.push_back(&streams_.enter(*stream, step_.site));
    streams_.ordering().join(all, queues.back()->clock);
  }
  for (Queue* queue : queues) streams_.ordering().wait(*queue, all, step_.site);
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

}  // namespace cuvet::model
