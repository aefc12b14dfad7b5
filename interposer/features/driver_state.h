// What the recorder asks the driver and keeps track of, beyond a call's own arguments.
#pragma once

#include "interposer/features/call.h"

namespace cuvet::interposer {

// The stream that the call names, among its arguments or in a launch configuration.
uint64_t stream_of(Call& call);

class DriverState {
 public:
  // Writes a context record if the thread's current context is not the one last written.
  void note_context(Call& call);

  [[gnu::noinline]] void before(Call& call);
  // Also writes the remarks that belong to the call.
  [[gnu::noinline]] void after(Call& call, int result);

  // Whether the stream is known to be alive. Asking the driver about a dead one can crash, so a getter on any other
  // stream is recorded before it is called. A live stream may be forgotten, which only costs time.
  [[nodiscard]] bool is_live_stream(uint64_t handle) const {
    return handle <= reinterpret_cast<uint64_t>(CU_STREAM_PER_THREAD) ||
           live_streams_[slot_of(handle)].load(std::memory_order_relaxed) == handle;
  }

 private:
  static constexpr size_t kStreamSlots = 2048;
  static constexpr size_t kMaxDevices = 256;
  static size_t slot_of(uint64_t handle) { return mix(0, handle) % kStreamSlots; }

  [[gnu::noinline]] static void write_context(Call& call, CUcontext context, uint32_t epoch);
  void after_success(Call& call);
  void after_primary_context(Call& call);
  void context_ended(Call& call, uint64_t context);
  void describe_driver(Call& call);
  static void wait_for_launch(Call& call);

  std::atomic<uint32_t> context_epoch_;
  std::atomic<bool> described_;
  std::atomic<uint64_t> primary_contexts_[kMaxDevices];
  std::atomic<uint64_t> live_streams_[kStreamSlots];
};

}  // namespace cuvet::interposer
