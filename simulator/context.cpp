#include "simulator/context.h"

#include <algorithm>

#include "simulator/array.h"
#include "simulator/capture.h"
#include "simulator/dispatch.h"
#include "simulator/memory.h"
#include "simulator/module.h"

namespace cuvet::simulator {

bool Context::has_peer(const Context& other) const {
  return std::find(peer_ids.begin(), peer_ids.end(), other.id) != peer_ids.end();
}

void activate(Context& context) {
  context.id = next_id();
  context.legacy_stream.open(context, CU_STREAM_DEFAULT);
  context.limits = {};
  context.limits[CU_LIMIT_STACK_SIZE] = 1024;
  context.limits[CU_LIMIT_PRINTF_FIFO_SIZE] = std::size_t{1} << 20;
  context.limits[CU_LIMIT_MALLOC_HEAP_SIZE] = std::size_t{8} << 20;
}

void deactivate(Context& context, CUresult later_result) {
  // Deferred work may still write to the context's pinned memory.
  if (const Points unfinished = context.busy_lanes.all_tails(); !unfinished.empty()) {
    const Unlocked unlocked;
    for (const Point& point : unfinished) point.wait();
  }
  abandon_captures(context);
  destroy_streams_and_events(context, later_result);
  destroy_modules(context);
  destroy_arrays(context);
  destroy_blocks(context);
  context.peer_ids.clear();
  context.awaited.clear();
  context.id = 0;
}

void destroy_context(Context& context) {
  Device* device = context.device;
  deactivate(context, context.green != nullptr ? CUDA_ERROR_CONTEXT_IS_DESTROYED : kCrash);
  // Another thread may have destroyed it while this one waited for its work.
  require(context.alive, CUDA_ERROR_INVALID_CONTEXT);
  if (top_context() == &context) this_thread().contexts.pop_back();
  table<Context>().destroy(context);
  context.device = device;
}

Context& retain_primary(Device& device) {
  device.error.check();
  if (!device.primary->is_active()) activate(*device.primary);
  ++device.primary_retains;
  return *device.primary;
}

void release_primary(Device& device) {
  require(device.primary_retains > 0, CUDA_ERROR_INVALID_CONTEXT);
  if (--device.primary_retains == 0) deactivate(*device.primary, kCrash);
}

void check_usable(Context& context) {
  require(!this_thread().in_host_function, CUDA_ERROR_NOT_PERMITTED);
  require(context.is_active() && context.home().is_active(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  context.device->error.check();
}

Context* top_context() {
  const auto& stack = this_thread().contexts;
  return stack.empty() ? nullptr : stack.back();
}

Context& current_context() {
  require(!this_thread().in_host_function, CUDA_ERROR_NOT_PERMITTED);
  Context* context = top_context();
  if (context == nullptr) fail_for_lack_of_context();
  check_usable(*context);
  return *context;
}

void fail_for_lack_of_context() {
  fail(CUDA_ERROR_INVALID_CONTEXT, "No CUDA context is current to the calling thread");
}

Context& context_of(CUcontext handle) {
  Context& context = lookup<Context>(handle);
  check_usable(context);
  return context;
}

Points unfinished_work(Context& context) {
  return context.green != nullptr ? context.green_lanes.tails() : context.busy_lanes.all_tails();
}

void hold_back(Context& context, const Points& points) {
  context.awaited.insert(context.awaited.end(), points.begin(), points.end());
  std::erase_if(context.awaited, [](const Point& point) { return point.is_reached(); });
}

void synchronize(Context& context) { wait_for(unfinished_work(context), context); }

void record_event(Event& event, Context& context) {
  require(&event.context->home() == &context.home(), CUDA_ERROR_INVALID_HANDLE);
  refuse_while_capturing(context);
  Points points = unfinished_work(context);
  points.push_back({.time = now()});
  event.set_record({.exists = true, .points = std::move(points)});
}

void wait_event(Context& context, Event& event) {
  refuse_while_capturing(context);
  refuse_if_captured(event);
  hold_back(context, event.last_record().points);
}

}  // namespace cuvet::simulator
