#include "simulator/stream.h"

#include <algorithm>

#include "simulator/capture.h"
#include "simulator/context.h"
#include "simulator/dispatch.h"

namespace cuvet::simulator {
namespace {

Stream& per_thread_stream(Context& context) {
  auto& streams = this_thread().default_streams;
  for (const auto& entry : streams) {
    if (entry.context_id == context.id) return *entry.stream;
  }
  streams.push_back({context.id, new Stream()});
  streams.back().stream->open(context, CU_STREAM_DEFAULT);
  return *streams.back().stream;
}

void add_implicit_dependencies(Stream& stream, Points& points) {
  Context& home = stream.context->home();
  if (!stream.context->has_implicit_order()) {
    points.insert(points.end(), stream.context->awaited.begin(), stream.context->awaited.end());
  } else if (stream.is_legacy()) {
    for (Point& point : home.busy_lanes.blocking_tails()) points.push_back(std::move(point));
  } else if (stream.is_blocking()) {
    if (Point legacy = home.legacy_stream.lane->tail(); !legacy.is_reached()) points.push_back(std::move(legacy));
  }
  points.insert(points.end(), home.awaited.begin(), home.awaited.end());
}

bool all_reached(const Points& points) {
  return std::all_of(points.begin(), points.end(), [](const Point& point) { return point.is_reached(); });
}

}  // namespace

void Stream::open(Context& owner, unsigned stream_flags) {
  context = &owner;
  id = next_id();
  flags = stream_flags;
  lane = std::make_shared<Lane>(is_blocking() && owner.has_implicit_order());
  if (owner.green != nullptr) owner.green_lanes.add(lane);
}

bool Stream::is_legacy() const { return this == &context->legacy_stream; }

Event::Record Event::last_record() {
  const std::lock_guard guard(mutex_);
  return record_;
}

void Event::set_record(Record record) {
  const std::lock_guard guard(mutex_);
  record_ = std::move(record);
  captured = {};
}

Stream& stream_of(CUstream handle) {
  if (handle == nullptr) handle = this_thread().in_per_thread_call ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle == CU_STREAM_LEGACY) return current_context().legacy_stream;
  if (handle == CU_STREAM_PER_THREAD) return per_thread_stream(current_context());
  Stream& stream = lookup<Stream>(handle);
  check_usable(*stream.context);
  return stream;
}

Event& event_of(CUevent handle) {
  Event& event = lookup<Event>(handle);
  check_usable(*event.context);
  return event;
}

Stream& create_stream(Context& context, unsigned flags, int priority) {
  require((flags & ~CU_STREAM_NON_BLOCKING) == 0);
  Stream& stream = table<Stream>().create();
  stream.open(context, flags);
  stream.priority = std::clamp(priority, kGreatestStreamPriority, 0);
  return stream;
}

Point submit(Stream& stream, Task task) {
  add_implicit_dependencies(stream, task.after);
  Point point = stream.lane->submit(std::move(task));
  stream.context->home().busy_lanes.add(stream.lane);
  return point;
}

Points unfinished_work(Stream& stream) {
  Points points{stream.lane->tail()};
  add_implicit_dependencies(stream, points);
  return points;
}

void record_event(Event& event, Stream& stream) {
  Event::Record record{.exists = true, .points = {submit(stream, {})}};
  if (record.points[0].is_deferred()) {
    record.deferred_time = std::make_shared<std::atomic<Nanoseconds>>(0);
    record.points[0] = submit(stream, {.action = [time = record.deferred_time] { *time = now(); }});
  }
  event.set_record(std::move(record));
}

void wait_event(Stream& stream, Event& event) { submit(stream, {.after = event.last_record().points}); }

void wait_for(const Points& points, Context& context) {
  Device& device = *context.device;
  if (!all_reached(points)) {
    const Unlocked unlocked;
    for (const Point& point : points) point.wait();
  }
  device.error.notice();
}

CUresult query(const Points& points, Context& context) {
  const bool reached = all_reached(points);
  context.device->error.notice();
  return reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

void destroy_streams_and_events(Context& context, CUresult later_result) {
  table<Stream>().for_each([&](Stream& stream) {
    if (stream.context == &context) table<Stream>().destroy(stream, later_result);
  });
  table<Event>().for_each([&](Event& event) {
    if (event.context == &context) table<Event>().destroy(event, later_result);
  });
}

}  // namespace cuvet::simulator
