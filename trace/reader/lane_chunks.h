// Hands out the records of one lane a chunk at a time, also while its process is still writing them.
#pragma once

#include "trace/reader/budget.h"
#include "trace/reader/chunks.h"

namespace cuvet::trace {

class LaneChunks {
 public:
  LaneChunks(ChunkedFile& file, uint32_t lane, Budget& budget)
      : file_(file), lane_(lane), chunks_(file.lanes().at(lane)), budget_(budget) {}

  // The records last until the next call. Both throw Damage.
  std::optional<Bytes> next(bool is_being_written);
  // For a file that grows. While `may_get_more`, records that the writer might still take back are held back.
  std::optional<Bytes> next_of_growing(bool may_get_more);

  // Call this on reading the record that leads to the next chunk.
  void note_continued() { expects_more_ = true; }
  [[nodiscard]] bool expects_more() const { return expects_more_; }
  [[nodiscard]] bool holds_records_back() const { return handed_out_ < records_.size(); }
  [[nodiscard]] uint32_t getter_in_flight() const { return chunks_.back().header.getter_in_flight; }
  [[nodiscard]] uint64_t bytes_read() const { return bytes_read_; }

  // Frees the disk space of the chunks before the current one. Throws Error if the file system refuses.
  void give_back();
  // Spares the current chunk, in place of the one spared so far. Other readers need it to tell whose lane this is.
  void keep_current() { kept_ = chunks_[next_ - 1].header.sequence; }

 private:
  bool load(const Chunk& chunk, bool is_being_written);

  ChunkedFile& file_;
  uint32_t lane_;
  const std::vector<Chunk>& chunks_;
  Budget& budget_;

  size_t next_ = 0;
  std::vector<uint8_t> records_;
  size_t records_paid_ = 0;
  bool expects_more_ = true;
  uint64_t bytes_read_ = 0;

  size_t handed_out_ = 0;  // of `records_`
  uint64_t loaded_commit_ = 0;
  bool has_had_last_look_ = false;
  uint32_t kept_ = 0;
};

}  // namespace cuvet::trace
