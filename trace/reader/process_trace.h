// The trace of one process image.
#pragma once

#include <optional>

#include "trace/reader/budget.h"
#include "trace/reader/chunks.h"
#include "trace/reader/definitions.h"

namespace cuvet::trace {

struct ThreadInfo {
  uint64_t id = 0;  // the kernel's
  std::string name;
};

class ProcessTrace {
 public:
  // Throws Error if the source is no trace. Damage further in shows in health().
  explicit ProcessTrace(const TraceSource& source);

  [[nodiscard]] const Definitions& definitions() const { return definitions_; }
  [[nodiscard]] const ChunkedFile& file() const { return file_; }
  // Complete only once all calls have been read.
  [[nodiscard]] const Health& health() const { return file_.health(); }
  [[nodiscard]] const ThreadInfo& thread(uint32_t serial) const;
  [[nodiscard]] const std::map<uint32_t, ThreadInfo>& threads() const { return threads_; }

  // Set if the process is still running on this host: the time at which its trace was opened, or last followed.
  [[nodiscard]] std::optional<uint64_t> running_at() const { return running_at_; }
  [[nodiscard]] uint64_t pid() const { return definitions_.number_property("pid"); }

  // The part of the memory budget that the definitions have left for reading calls.
  [[nodiscard]] Budget budget() const { return budget_; }

  [[nodiscard]] std::vector<uint8_t> stored_bytes(const Image& image) const;

  // Takes in the chunks and the definitions that a running process has added.
  void look_again();
  // A followed trace is read as it grows. After stop_following() it ends where it then stands, as if just opened.
  [[nodiscard]] bool is_following() const { return is_following_; }
  [[nodiscard]] bool was_followed() const { return was_followed_; }
  void stop_following();

 private:
  friend class LaneReader;
  void read_definitions();
  void read_new_definitions();
  void note_ending();

  uint64_t opened_at_;
  bool is_packed_;
  bool is_following_;
  bool was_followed_;
  ChunkedFile file_;
  Definitions definitions_;
  size_t definition_chunk_ = 0;  // where the next definition will be
  size_t definition_bytes_ = 0;
  std::map<uint32_t, ThreadInfo> threads_;
  std::optional<uint64_t> running_at_;
  Budget budget_;
};

}  // namespace cuvet::trace
