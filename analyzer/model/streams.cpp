#include "analyzer/model/streams.h"

#include <utility>

namespace cuvet::model {
namespace {

constexpr size_t kMaxAwaitedHostFunctions = 16384;
constexpr size_t kMaxSpins = 256;

}  // namespace

void Streams::set_time(uint64_t now) {
  for (const Spin& spin : spins_) {
    if (const Clock* clock = clock_of(spin.object)) ordering_.complete(*clock, now, spin.site);
  }
  std::erase_if(spins_, [&](const Spin& spin) { return spin.until < now; });
  ordering_.set_time(now);
}

Queue& Streams::enter(const Object& stream, const Site& site) {
  const auto [entry, is_new] = streams_.try_emplace(stream.id);
  Stream& state = entry->second;
  if (is_new) state.queue = ordering_.new_queue();
  if (stream.green != ObjectId::kNone) {
    Context& primary = contexts_[stream.context];
    primary.busy_greens.insert(stream.green);
    if (!primary.barrier.epochs.empty()) ordering_.join(state.queue.clock, primary.barrier);
  }
  Context& context = contexts_[stream.work_context()];
  if (!std::exchange(state.is_busy, true)) context.busy.insert(stream.id);
  if (!context.barrier.epochs.empty()) ordering_.join(state.queue.clock, context.barrier);
  if (stream.is_non_blocking) return state.queue;

  if (!stream.is_default_stream || stream.thread != 0) {
    if (const Clock* legacy = clock_of(context.legacy)) ordering_.wait(state.queue, *legacy, site);
    if (!std::exchange(state.is_listed_as_blocking, true)) context.blocking.insert(stream.id);
    return state.queue;
  }
  context.legacy = stream.id;
  if (!context.blocking.empty()) {
    for (const ObjectId id : std::exchange(context.blocking, {})) {
      Stream& blocking = streams_.at(id);
      blocking.is_listed_as_blocking = false;
      ordering_.wait(state.queue, blocking.queue.clock, site);
    }
  }
  if (!context.destroyed_blocking.epochs.empty())
    ordering_.join(state.queue.clock, std::exchange(context.destroyed_blocking, {}));
  return state.queue;
}

const Clock* Streams::clock_of(ObjectId stream_or_event) const {
  if (const auto stream = streams_.find(stream_or_event); stream != streams_.end()) return &stream->second.queue.clock;
  const auto event = events_.find(stream_or_event);
  return event == events_.end() ? nullptr : &event->second;
}

void Streams::record(const Object& event, const Clock& clock, uint64_t time) {
  events_[event.id] = clock;
  recorded_at_[event.id] = time;
}

void Streams::wait(Queue& queue, const Object* event, const Site& site) {
  if (event == nullptr || event->is_shared) return wait_unseen(queue);
  if (const Clock* clock = clock_of(event->id)) ordering_.wait(queue, *clock, site);
}

void Streams::wait_unseen(Queue& queue) { queue.clock.unseen = ordering_.advance(queue); }

void Streams::add_listed_work(Clock& all, const Context& context) {
  ordering_.join(all, context.barrier);
  for (const ObjectId id : context.busy) ordering_.join(all, streams_.at(id).queue.clock);
  for (const ObjectId green : context.busy_greens) ordering_.join(all, work_of(contexts_.at(green)));
}

Clock Streams::work_of(const Context& context) {
  Clock all = context.unlisted;
  add_listed_work(all, context);
  return all;
}

void Streams::mark_idle(Context& context) {
  add_listed_work(context.unlisted, context);
  for (const ObjectId stream : context.busy) streams_.at(stream).is_busy = false;
  context.busy.clear();
  for (const ObjectId green : std::exchange(context.busy_greens, {})) mark_idle(contexts_.at(green));
}

void Streams::record_context(const Object& event, ObjectId context, uint64_t time) {
  record(event, work_of(contexts_[context]), time);
}

void Streams::wait_context(ObjectId context, const Object* event, const Site& site) {
  Queue waiting = ordering_.new_queue();
  wait(waiting, event, site);
  precede_context(waiting.clock, context);
  ordering_.retire(waiting);
}

void Streams::host_waited(const Object& object, const Step& step) {
  // A live check reads a long wait late. If the event has been recorded again meanwhile, what it stood for is gone.
  const auto recorded = recorded_at_.find(object.id);
  const bool is_overtaken = recorded != recorded_at_.end() && recorded->second > step.call->enter && !step.node;
  if (object.is_shared || is_overtaken) return ordering_.complete_all(step.site);
  const Clock* clock = object.kind() == Kind::kStream ? &enter(object, step.site).clock : clock_of(object.id);
  if (clock != nullptr)
    ordering_.complete(*clock, step.call->count > 1 ? step.call->enter : step.call->exit, step.site);
  if (step.call->count <= 1) return;
  if (spins_.size() == kMaxSpins) return omissions_.add(Omission::kTooManyWaits);
  spins_.push_back({object.id, step.site, step.call->exit});
}

void Streams::host_waited_for_context(ObjectId id, const Site& site, uint64_t until) {
  Context& context = contexts_[id];
  // The work stays on record, since another thread may wait for the context too before this wait is over.
  mark_idle(context);
  ordering_.complete(context.unlisted, until, site);
}

void Streams::expect_host_function(uint64_t token, const Clock& clock, const Site& site) {
  const bool is_full = host_functions_.size() == kMaxAwaitedHostFunctions;
  if (token == 0 || is_full) omissions_.add(token == 0 ? Omission::kHostNode : Omission::kTooManyWaits);
  // With no record of its start, it may tell the program at any time that the work before it is done.
  if (token == 0 || is_full) return ordering_.complete(clock, site.time, site);
  host_functions_[token] = {clock, site};
}

void Streams::host_function_started(uint64_t token, uint64_t time) {
  if (const auto awaited = host_functions_.extract(token))
    ordering_.complete(awaited.mapped().first, time, awaited.mapped().second);
}

void Streams::forget(const Object& object) {
  if (object.kind() == Kind::kEvent || object.kind() == Kind::kMemory) events_.erase(object.id);
  if (object.kind() == Kind::kEvent) recorded_at_.erase(object.id);
  // A green context's entry stays, since its primary context may yet wait for its work.
  if (object.kind() == Kind::kContext) contexts_.erase(object.id);
  const auto stream = object.kind() == Kind::kStream ? streams_.extract(object.id) : decltype(streams_)::node_type{};
  if (stream.empty()) return;
  const Queue& queue = stream.mapped().queue;
  if (const auto context = contexts_.find(object.work_context()); context != contexts_.end()) {
    if (context->second.busy.erase(object.id) != 0) ordering_.join(context->second.unlisted, queue.clock);
    if (context->second.blocking.erase(object.id) != 0) ordering_.join(context->second.destroyed_blocking, queue.clock);
  }
  ordering_.retire(queue);
}

}  // namespace cuvet::model
