// The outer layer of a trace file: its header, and the chunks of each lane with their checksums.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "trace/format.h"
#include "trace/reader/cursor.h"
#include "trace/reader/file.h"

namespace cuvet::trace {

struct Chunk {
  uint64_t offset;
  ChunkHeader header;
};

// What is wrong with a file, as far as it has been read.
struct Health {
  Ending ending = Ending::kNotSeen;
  Loss loss = Loss::kNone;
  int loss_errno = 0;
  uint64_t skipped_calls = 0;
  bool is_cut_off = false;
  bool is_damaged = false;
  std::optional<Limit> passed_limit;  // if that is why it counts as damaged
  bool is_over_budget = false;
  bool lacks_lanes = false;  // whole threads are missing, so no part of the trace is sure to be whole

  [[nodiscard]] bool is_whole() const {
    return loss == Loss::kNone && skipped_calls == 0 && !is_cut_off && !is_damaged && !is_over_budget && !lacks_lanes &&
           !passed_limit;
  }
};

class ChunkedFile {
 public:
  // Throws Error if this is no trace, or one in a newer format.
  explicit ChunkedFile(const TraceSource& source);

  [[nodiscard]] const std::map<uint32_t, std::vector<Chunk>>& lanes() const { return lanes_; }
  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] Health& health() { return health_; }
  [[nodiscard]] const Health& health() const { return health_; }

  // Reads a chunk's records into `out`. Throws Damage if they are not what was written; returns false if the file
  // ends among them, in which case `out` holds what there is.
  bool load(const Chunk& chunk, std::vector<uint8_t>& out, bool is_being_written = false) const;
  size_t read(uint64_t offset, void* out, size_t size) const;

 private:
  uint64_t read_header(const std::string& path);
  void find_chunks(uint64_t end);

  std::shared_ptr<const File> file_;
  uint64_t offset_;
  uint64_t size_;
  uint64_t declared_lanes_ = 0;
  Health health_;
  std::map<uint32_t, std::vector<Chunk>> lanes_;
};

bool starts_like_trace(const File& file);
std::string wrong_version(const std::string& path, uint32_t version);

}  // namespace cuvet::trace
