// The part of Model that looks up what an action names.
#include "analyzer/model/model.h"

namespace cuvet::model {
namespace {

// Whether success proves that the current context is alive.
bool needs_live_context(const trace::Call& call) {
  const trace::Function& function = *call.function;
  const bool is_plain = function.variant == trace::Variant::kDevice || function.variant == trace::Variant::kPitched;
  if (function.call_class == trace::CallClass::kAllocate) return is_plain;
  return function.name == "cuStreamCreate" || function.name == "cuStreamCreateWithPriority" ||
         function.name == "cuEventCreate";
}

// A graph's copy is checked when the graph is launched, unless the driver refuses the node at once.
const decode::Transfer* transfer_of(const Step& step) {
  const auto* add = step.as<decode::AddNode>();
  const auto* edit = step.as<decode::EditNode>();
  const decode::Action* work = add != nullptr ? add->work.get() : edit != nullptr ? edit->work.get() : nullptr;
  return std::get_if<decode::Transfer>(&(work != nullptr && step.is_refused() ? work : step.action)->operation);
}

// Whether the operation takes a place in a stream, if it is given one.
bool is_stream_work(const decode::Operation& operation) {
  return std::visit(
      []<class T>(const T& each) {
        using namespace decode;
        if constexpr (std::is_same_v<T, Allocate>) return each.kind == MemoryKind::kPool;
        return std::is_same_v<T, Launch> || std::is_same_v<T, Transfer> || std::is_same_v<T, Free> ||
               std::is_same_v<T, HostFunction> || std::is_same_v<T, RecordEvent> || std::is_same_v<T, WaitEvent> ||
               std::is_same_v<T, WaitUnseen> || std::is_same_v<T, Marker> || std::is_same_v<T, CopyGraph> ||
               std::is_same_v<T, UploadGraph> || std::is_same_v<T, LaunchGraph>;
      },
      operation);
}

}  // namespace

const Object* Model::resolve_current(const trace::Call& call) {
  if (call.context == 0) return nullptr;
  const Object* context = objects_.find({Kind::kContext, call.context});
  if (context == nullptr || (!context->is_alive() && call.succeeded() && needs_live_context(call)))
    return &adopt_context(call.context, call.device, context);
  if (context->device == kNoDevice) objects_.edit(*context).device = call.device;
  return context;
}

// For a context that a successful call names, which shows that it is alive. A handle of 0 is the current one.
const Object* Model::resolve_context(Handle handle, const Step& step) {
  if (handle.value == 0) return step.current;
  const Object* context = objects_.find(handle);
  const bool is_unseen =
      context == nullptr || (context->is_primary && context->death && context->death->site.time <= step.site.time);
  return is_unseen && handle.kind == Kind::kContext ? &adopt_context(handle.value, kNoDevice, context) : context;
}

// Thread 0 stands for the legacy stream.
const Object& Model::default_stream(const Object& context, uint32_t thread) {
  ObjectId& id = default_streams_[{context.work_context(), thread}];
  if (const Object* known = objects_.get(id); known != nullptr && known->is_alive()) return *known;
  Object stream = in_context(Kind::kStream, &context, {});
  stream.parent = context.work_context();
  stream.handle = thread == 0 ? decode::kLegacyStream : decode::kPerThreadStream;
  stream.thread = thread;
  stream.is_borrowed = stream.is_default_stream = true;
  const Object& added = add(stream);
  id = added.id;
  return added;
}

const Object* Model::resolve_stream(uint64_t handle, const Step& step) {
  if (handle > decode::kPerThreadStream) {
    if (const Object* known = look_up({Kind::kStream, handle})) return known;
    if (!step.call->succeeded()) return nullptr;
    // Its context is not known, so nothing can be said about where its work runs.
    Object adopted = in_context(Kind::kStream, nullptr, {});
    adopted.handle = handle;
    adopted.is_borrowed = adopted.is_shared = true;
    return &add(adopted);
  }
  if (handle == 0 || step.current == nullptr || !step.current->is_alive()) return nullptr;
  return &default_stream(*step.current, handle == decode::kPerThreadStream ? step.site.thread : 0);
}

const Object* Model::look_up(Handle handle) {
  const Object* object = handle.kind == Kind::kMemory ? objects_.block_at(handle.value) : objects_.find(handle);
  if (object == nullptr && objects_.may_have_forgotten(handle)) omissions_.add(Omission::kForgottenObject);
  return object;
}

void Model::resolve_arguments(const decode::Launch& launch, Step& step) {
  for_each_word(definitions_.kernels[launch.kernel], launch,
                [&](uint64_t address, uint32_t offset, uint32_t parameter, bool is_whole_parameter) {
                  if (!objects_.is_among_blocks(address) || !is_user_address(address)) return;
                  if (const Object* block = look_up({Kind::kMemory, address}))
                    step.memory.emplace_back() = {address, block, nullptr, offset, parameter, is_whole_parameter};
                });
}

void Model::resolve_uses(Step& step) {
  step.handles.clear();
  step.memory.clear();
  step.unmapped.clear();
  step.is_staged_upload = false;
  step.target = nullptr;
  step.work_ = nullptr;
  for (const Handle handle : step.action->handles) {
    if (const Object* object = look_up(handle)) step.handles.push_back(object);
  }
  if (const auto* destroy = step.as<decode::Destroy>()) step.target = objects_.find(destroy->handle);
  // Captured work names memory as it will be when the graph is launched.
  if (step.is_captured && !step.is_refused()) return;
  if (const auto* launch = step.as<decode::Launch>()) {
    resolve_arguments(*launch, step);
  } else if (const auto* transfer = transfer_of(step)) {
    for (const decode::Range& range : transfer->ranges) {
      if (!range.empty()) step.memory.push_back({range.address, look_up({Kind::kMemory, range.address}), &range});
    }
  } else if (const auto* free = step.as<decode::Free>()) {
    resolve_free(*free, step);
  }
}

void Model::resolve_free(const decode::Free& free, Step& step) {
  step.target = look_up({Kind::kMemory, free.address});
  if (free.call_kind == MemoryKind::kMapping) {
    for (const Object* block : objects_.blocks_in(free.address, free.size)) {
      if (block->memory == MemoryKind::kMapping && block->is_alive()) step.unmapped.push_back(block);
    }
  } else if (free.call_kind == MemoryKind::kReservation || (step.target == nullptr && step.is_refused())) {
    if (const Object* reservation = objects_.reservation_at(free.address)) step.target = reservation;
  }
}

// A node keeps its event when the program destroys that, and another one may have the handle by now.
const Object* Model::event_named(uint64_t handle, const Step& step) const {
  const Object* event = handle == 0 ? nullptr : objects_.find({Kind::kEvent, handle});
  const bool is_lost = step.node && event != nullptr && (event->death || event->created.index > step.node.index);
  return is_lost ? nullptr : event;
}

void Model::resolve(const decode::Action& action, Step& step) {
  const trace::Call& call = *step.call;
  step.action = &action;
  step.current = resolve_current(call);
  step.stream = resolve_stream(action.stream, step);
  step.context = step.stream != nullptr ? objects_.get(step.stream->context)
                 : step.current != nullptr && action.stream <= decode::kPerThreadStream
                     ? objects_.get(step.current->context)
                     : nullptr;
  const bool is_queued = step.stream != nullptr && step.stream->is_alive() && is_stream_work(action.operation);
  const auto* wait = step.as<decode::WaitEvent>();
  step.is_captured = is_queued && !graphs_.captures().empty() && step.as<decode::CopyGraph>() == nullptr &&
                     (graphs_.capture_of(step.stream) != nullptr ||
                      (wait != nullptr && graphs_.is_captured(event_named(wait->event, step))));
  step.queue =
      is_queued && !step.is_captured && !step.is_refused() ? &streams_.enter(*step.stream, step.site) : nullptr;
  step.epoch = step.queue != nullptr ? streams_.ordering().advance(*step.queue) : Epoch{};
  // Work on a stream that was never seen created may be ordered by calls that were not seen either.
  if (step.queue != nullptr && step.stream->is_shared) step.queue->clock.unseen = step.epoch;
  resolve_uses(step);
  if (const auto* transfer = step.as<decode::Transfer>(); transfer != nullptr && step.queue != nullptr)
    before_transfer(step, *transfer);
}

void Model::look_at(const trace::Call& call, Observer& observer) {
  Step step{&call, &decoder_.decode(call).front(), site_of(call)};
  step.context = step.current = objects_.find({Kind::kContext, call.context});
  step.stream = objects_.find({Kind::kStream, step.action->stream});
  observer.inspect(step);
}

bool Model::can_access(const Object& context, const Object& block) const {
  if (context.device == kNoDevice || block.placement == Placement::kManaged) return true;
  // A new mapping is closed to every device, wherever its memory came from.
  if (block.memory == MemoryKind::kMapping) return block.access.has(context.device);
  if (block.device == kNoDevice && block.placement == Placement::kDevice) return true;
  switch (block.memory) {
    case MemoryKind::kPool: {
      const Object* pool = objects_.get(block.pool);
      return block.device == context.device || pool == nullptr || pool->access.has(context.device);
    }
    case MemoryKind::kGraph: return block.device == context.device || block.access.has(context.device);
    case MemoryKind::kDevice:
    case MemoryKind::kGlobal:
      return block.device == context.device || peers_.contains({context.context, block.context});
    default: return true;
  }
}

Site Model::context_set_by(uint32_t thread) const {
  const auto found = context_setters_.find(thread);
  return found == context_setters_.end() ? Site{} : found->second;
}

}  // namespace cuvet::model
