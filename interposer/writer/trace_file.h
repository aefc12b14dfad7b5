// The trace file of this process, which it hands out as mapped chunks.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "interposer/support/lock.h"
#include "interposer/support/text.h"
#include "trace/format.h"

namespace cuvet::interposer {

// Prints "cuvet: message" on standard error.
void say(const Lock&, std::string_view message);

// No descriptor is kept: the program may close it and open a file of its own under the same number.
class TraceFile {
 public:
  void create(const Lock&, const char* directory, std::string_view name);

  // Null when recording has stopped, now or earlier.
  trace::ChunkHeader* add_chunk(const Lock&, uint32_t lane, uint32_t sequence, size_t size);
  uint32_t add_lane(const Lock&);
  [[nodiscard]] uint32_t lanes(const Lock&) const { return lanes_; }
  void stop(const Lock&, trace::Loss loss, int error);
  // For when the recorder cannot keep something that later calls depend on.
  void stop_for_lack_of_memory(const Lock& lock) { stop(lock, trace::Loss::kOutOfMemory, ENOMEM); }

  [[nodiscard]] bool recording() const { return recording_.load(std::memory_order_relaxed); }
  void set_ending(trace::Ending ending);
  void count_skipped_call();

 private:
  std::atomic<bool> recording_;
  trace::FileHeader* header_;
  uint64_t size_;
  uint32_t lanes_;
  dev_t device_;
  ino_t inode_;
  Text path_;
};

}  // namespace cuvet::interposer
