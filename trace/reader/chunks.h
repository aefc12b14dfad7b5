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
  uint64_t given_back = 0;  // bytes that a live check has read and dropped, without which no call can be decoded
  bool is_cut_off = false;
  bool is_damaged = false;
  std::optional<Limit> passed_limit;  // if that is why it counts as damaged
  bool is_over_budget = false;
  bool lacks_lanes = false;  // whole threads are missing, so no part of the trace is sure to be whole

  [[nodiscard]] bool is_whole() const {
    return loss == Loss::kNone && skipped_calls == 0 && !is_cut_off && !is_damaged && !is_over_budget && !lacks_lanes &&
           !passed_limit && given_back == 0;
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

  // Reads the header again, and finds the chunks that have been added.
  void look_again();
  // Reads the header of the lane's chunk with this index again. Throws Damage if it is no longer that chunk's.
  Chunk measure(uint32_t lane, size_t index);
  // Turns the lane's chunks before `end` into holes and forgets them, but for the one with the sequence number `kept`.
  // Returns how many that were. Throws Error if the file system refuses.
  size_t give_back(uint32_t lane, size_t end, uint32_t kept);

 private:
  uint64_t read_header();
  void find_chunks(uint64_t end);

  TraceSource source_;
  std::shared_ptr<const File> file_;
  uint64_t size_ = 0;
  uint64_t searched_ = kBlockSize;  // how far chunks have been looked for
  uint64_t given_back_ = 0;         // by this reader
  uint64_t declared_lanes_ = 0;
  Health health_;
  std::map<uint32_t, std::vector<Chunk>> lanes_;
};

// Whether a chunk's records end by saying that the lane goes on in the next.
bool is_continued(Bytes records);

bool starts_like_trace(const File& file);
std::string wrong_version(const std::string& path, uint32_t version);

}  // namespace cuvet::trace
