// The trace file of this process, which it hands out as mapped chunks.
#pragma once

#include <sys/stat.h>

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
  // Call this before the process gives up its right to open the file.
  void make_room_ahead(const Lock&);
  uint32_t add_lane(const Lock&);
  [[nodiscard]] uint32_t lanes(const Lock&) const { return lanes_; }
  void stop(const Lock&, trace::Loss loss, int error);
  // For when the recorder cannot keep something that later calls depend on.
  void stop_for_lack_of_memory(const Lock& lock) { stop(lock, trace::Loss::kOutOfMemory, ENOMEM); }

  [[nodiscard]] bool recording() const { return recording_.load(std::memory_order_relaxed); }
  void set_ending(trace::Ending ending);
  void count_skipped_call();

 private:
  uint64_t given_back();
  [[nodiscard]] bool is_own(const struct stat& status) const;
  void lengthen(uint64_t size) const;
  // For when the program has no descriptor to spare, or has dropped its privileges.
  [[nodiscard]] trace::ChunkHeader* map_without_opening(size_t size) const;

  std::atomic<bool> recording_;
  trace::FileHeader* header_;
  uint64_t size_;
  uint64_t given_back_;
  uint32_t lanes_;
  dev_t device_;
  ino_t inode_;
  Text path_;
};

}  // namespace cuvet::interposer
