#include "trace/reader/lane_chunks.h"

#include <utility>

namespace cuvet::trace {
namespace {

// A thread that spins on a query raises the count in its latest repeat record, and erases the getters and the entry
// that it wrote after it. Any other record ends that. Returns the size of the records that can no longer change.
size_t settled_size(Bytes records) {
  size_t settled = 0;
  bool is_spinning = false;
  for (Cursor in(records); !in.at_end();) {
    const auto kind = static_cast<RecordKind>(in.byte());
    if (kind < RecordKind::kGetterAgain) in.bytes();
    is_spinning = kind == RecordKind::kRepeat ||
                  (is_spinning && (kind >= RecordKind::kGetterAgain || (kind == RecordKind::kEnter && in.at_end())));
    if (!is_spinning) settled = records.size() - in.remaining();
  }
  return settled;
}

}  // namespace

bool LaneChunks::load(const Chunk& chunk, bool is_being_written) {
  budget_.spend_up_to(static_cast<uint32_t>(chunk.header.commit), records_paid_);
  records_.reserve(records_paid_);
  return file_.load(chunk, records_, is_being_written);
}

std::optional<Bytes> LaneChunks::next(bool is_being_written) {
  if (next_ == chunks_.size()) return std::nullopt;
  const Chunk& chunk = chunks_[next_++];
  expects_more_ = !load(chunk, is_being_written);
  if (expects_more_) next_ = chunks_.size();
  bytes_read_ += chunk.header.size;
  return records_;
}

std::optional<Bytes> LaneChunks::next_of_growing(bool may_get_more) {
  if (expects_more_) {
    if (next_ == chunks_.size()) return std::nullopt;
    bytes_read_ += chunks_[next_++].header.size;
    records_.clear();
    handed_out_ = loaded_commit_ = 0;
    expects_more_ = has_had_last_look_ = false;
  }
  const bool is_last = next_ == chunks_.size();
  const Chunk chunk = file_.measure(lane_, next_ - 1);
  if (may_get_more ? chunk.header.commit == loaded_commit_ : std::exchange(has_had_last_look_, true))
    return std::nullopt;
  try {
    if (!load(chunk, true) || records_.size() < handed_out_) throw Damage{};
  } catch (const Damage&) {
    // A fast spin can spoil every attempt. Real damage is still there at the last look.
    if (may_get_more) return std::nullopt;
    throw;
  }
  loaded_commit_ = chunk.header.commit;
  Bytes fresh = Bytes(records_).subspan(handed_out_);
  if (may_get_more && is_last) fresh = fresh.first(settled_size(fresh));
  handed_out_ += fresh.size();
  return fresh.empty() ? std::nullopt : std::optional(fresh);
}

void LaneChunks::give_back() {
  if (next_ > 1) next_ -= file_.give_back(lane_, next_ - 1, kept_);
}

}  // namespace cuvet::trace
