#include "interposer/writer/lane.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "interposer/support/settings.h"

namespace cuvet::interposer {
namespace {

// A lane's chunks start small and double in size. Short-lived threads and processes thus leave small files, while a
// busy lane rarely needs the lock for a new chunk.
constexpr size_t kFirstChunkSize = 8 << 10;
constexpr size_t kUsualChunkSize = 256 << 10;
constexpr size_t kSizeOfAllChunks = 8 << 20;  // with many lanes, each gets an equal share of this
constexpr size_t kLeastShare = 32 << 10;
constexpr size_t kContinuedSize = 2;

}  // namespace

void Lane::open(const Lock& lock, TraceFile& file) {
  file_ = &file;
  id_ = file.add_lane(lock);
  chunk_ = &no_chunk_;
  next_chunk(0, &lock);
}

bool Lane::next_chunk(size_t record_size, const Lock* held) {
  std::optional<Lock> own;
  const Lock& lock = held != nullptr ? *held : own.emplace();
  const bool is_first = chunk_ == &no_chunk_;
  const size_t needed = sizeof(trace::ChunkHeader) + record_size + kContinuedSize;
  const size_t lanes = file_->lanes(lock);
  // A live check cannot give back a lane's latest chunk, so all of those together must leave room under the limit.
  const size_t share = std::min(std::clamp(std::bit_floor(kSizeOfAllChunks / lanes), kLeastShare, kUsualChunkSize),
                                std::max(std::bit_floor(settings().max_trace_size / 8 / lanes), kFirstChunkSize));
  const size_t usual = is_first ? kFirstChunkSize : std::min(2 * size_t{chunk_->size}, share);
  const size_t size = std::max(usual, (needed + trace::kBlockSize - 1) / trace::kBlockSize * trace::kBlockSize);
  const uint32_t sequence = is_first ? 0 : sequence_ + 1;
  trace::ChunkHeader* next = file_->add_chunk(lock, id_, sequence, size);
  if (next == nullptr) return capacity_ = 0, false;

  if (!is_first) {
    constexpr uint8_t kLastRecord[kContinuedSize] = {static_cast<uint8_t>(trace::RecordKind::kContinued), 0};
    publish_up_to(std::copy_n(kLastRecord, kContinuedSize, records() + used_of(progress())));
    set_getter_in_flight(0);
    munmap(chunk_, chunk_->size);
  }
  chunk_ = next;
  capacity_ = static_cast<uint32_t>(size - sizeof *next - kContinuedSize);
  sequence_ = sequence;
  commit_.store(0, std::memory_order_relaxed);
  return true;
}

void Lane::rest() {
  if (chunk_ != &no_chunk_) madvise(chunk_, chunk_->size, MADV_DONTNEED);
}

void Lane::stop_for_lack_of_memory(const Lock* held) {
  std::optional<Lock> own;
  file_->stop_for_lack_of_memory(held != nullptr ? *held : own.emplace());
}

[[gnu::hot]] uint8_t* Lane::append(trace::RecordKind kind, const Payload& payload, const Lock* held) {
  if (payload.failed()) return stop_for_lack_of_memory(held), nullptr;
  const size_t most = 1 + kMaxVarintSize + payload.size();
  if (used_of(progress()) + most > capacity_ && !next_chunk(most, held)) return nullptr;
  uint8_t* const start = records() + used_of(progress());
  *start = static_cast<uint8_t>(kind);
  uint8_t* const place = write_varint(start + 1, payload.size());
  publish_up_to(std::copy_n(payload.begin(), payload.size(), place));
  return place;
}

}  // namespace cuvet::interposer
