// Contexts: created, primary and green.
#pragma once

#include <array>

#include "simulator/device.h"
#include "simulator/stream.h"

namespace cuvet::simulator {

struct Context : Handled<CUcontext, CUDA_ERROR_CONTEXT_IS_DESTROYED, CUDA_ERROR_INVALID_CONTEXT> {
  Device* device = nullptr;
  std::uint64_t id = 0;  // 0 while inactive: a primary context keeps its handle through a reset
  unsigned flags = 0;
  CUgreenCtx green = nullptr;
  Stream legacy_stream;
  BusyLanes busy_lanes;                 // a primary context's include those of its green contexts
  LaneList green_lanes;                 // of a green context
  Points awaited;                       // cuCtxWaitEvent: all later work runs after these
  std::vector<std::uint64_t> peer_ids;  // the contexts whose memory this one may use
  std::array<std::size_t, CU_LIMIT_MAX> limits{};
  CUfunc_cache cache_config = CU_FUNC_CACHE_PREFER_NONE;

  bool is_active() const { return id != 0; }
  bool is_primary() const { return device != nullptr && this == device->primary; }
  // The context that owns memory and modules: a green context shares the primary one's.
  Context& home() { return green != nullptr ? *device->primary : *this; }
  // A green context's streams, its default one too, never wait for each other implicitly.
  bool has_implicit_order() const { return green == nullptr; }
  bool has_peer(const Context& other) const;
};

void activate(Context& context);
// Destroys what the context owns. Its streams and events answer later calls with `later_result`.
void deactivate(Context& context, CUresult later_result);
// For a created or green context. Other threads keep it on their stacks, dead.
void destroy_context(Context& context);
Context& retain_primary(Device& device);
void release_primary(Device& device);

// Fails if the context is inactive, or its device has a sticky error.
void check_usable(Context& context);
// The top of this thread's stack, dead or alive, or null.
Context* top_context();
Context& current_context();
[[noreturn]] void fail_for_lack_of_context();
Context& context_of(CUcontext handle);
inline Context& context_or_current(CUcontext handle) { return handle ? context_of(handle) : current_context(); }

// What the context's streams have been given so far. For a primary context that includes its green ones.
Points unfinished_work(Context& context);
// Makes all later work of the context wait for these.
void hold_back(Context& context, const Points& points);
// Waits for every stream of the context, and releases the driver's lock meanwhile.
void synchronize(Context& context);
// Do the work of cuCtxRecordEvent and cuCtxWaitEvent.
void record_event(Event& event, Context& context);
void wait_event(Context& context, Event& event);

}  // namespace cuvet::simulator
