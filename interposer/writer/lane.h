// Writes records into the trace file through shared mappings.
#pragma once

#include "interposer/writer/payload.h"
#include "interposer/writer/trace_file.h"

namespace cuvet::interposer {

// A sequence of records with one writer at a time.
class Lane {
 public:
  struct Mark {
    uint32_t sequence;
    uint64_t commit;  // as in the chunk's header
    bool operator==(const Mark&) const = default;
  };

  void open(const Lock& lock, TraceFile& file);
  // Gives the chunk's memory back until the next record. The file keeps what was written.
  void rest();

  // Returns the payload's place in the file, or null if recording has stopped. `held` is the lock, if the caller has
  // it.
  uint8_t* append(trace::RecordKind kind, const Payload& payload, const Lock* held = nullptr);

  // These two write straight into the chunk, and return false if that is full.
  template <Unsigned... Numbers>
  [[gnu::always_inline]] bool append_numbers(trace::RecordKind kind, Numbers... values) {
    constexpr size_t kMostBytes = sizeof...(values) * kMaxVarintSize;
    static_assert(kMostBytes < 0x80, "the length must take one byte");
    if (used_of(progress()) + 2 + kMostBytes > capacity_) [[unlikely]]
      return false;
    uint8_t* const start = records() + used_of(progress());
    uint8_t* out = start + 2;
    ((out = write_varint(out, static_cast<uint64_t>(values))), ...);
    start[0] = static_cast<uint8_t>(kind);
    start[1] = static_cast<uint8_t>(out - start - 2);
    return publish_up_to(out), true;
  }
  [[gnu::always_inline]] bool append_getter_again(unsigned slot) {
    const uint32_t used = used_of(progress());
    if (used >= capacity_) [[unlikely]]
      return false;
    const auto record = static_cast<uint8_t>(static_cast<unsigned>(trace::RecordKind::kGetterAgain) + slot);
    records()[used] = record;
    publish(progress() + 1 + (uint64_t{trace::checksum(0, used, &record, 1)} << 32));
    return true;
  }

  // False if recording has stopped.
  bool start_chunk() { return next_chunk(0, nullptr); }

  void set_getter_in_flight(uint32_t function) {
    std::atomic_ref(chunk_->getter_in_flight).store(function << 16 | function, std::memory_order_relaxed);
  }

  // Changes with every record. Other threads may read it.
  [[nodiscard]] uint64_t progress() const { return commit_.load(std::memory_order_relaxed); }

  [[nodiscard]] Mark mark() const { return {sequence_, progress()}; }
  // The records since `mark`, which must lie in the current chunk.
  [[nodiscard]] std::span<const uint8_t> since(const Mark& mark) const {
    return {records() + used_of(mark.commit), records() + used_of(progress())};
  }
  void rewind(const Mark& mark) { publish(mark.commit); }

 private:
  static uint32_t used_of(uint64_t commit) { return static_cast<uint32_t>(commit); }

  [[nodiscard]] uint8_t* records() const { return reinterpret_cast<uint8_t*>(chunk_ + 1); }

  // One store makes records visible, so a reader never sees half of one, wherever the process dies.
  [[gnu::always_inline]] void publish(uint64_t commit) {
    trace::ChunkHeader* const chunk = chunk_;
    commit_.store(commit, std::memory_order_relaxed);
    std::atomic_ref(chunk->commit).store(commit, std::memory_order_release);
  }

  // Publishes what has been written behind the last record.
  void publish_up_to(const uint8_t* end) {
    const uint32_t used = used_of(progress());
    const auto size = static_cast<size_t>(end - records()) - used;
    publish(progress() + size + (uint64_t{trace::checksum(0, used, records() + used, size)} << 32));
  }

  [[gnu::cold, gnu::noinline]] void stop_for_lack_of_memory(const Lock* held);
  [[gnu::cold, gnu::noinline]] bool next_chunk(size_t record_size, const Lock* held);

  trace::ChunkHeader* chunk_;
  std::atomic<uint64_t> commit_;
  uint32_t capacity_;
  uint32_t sequence_;
  TraceFile* file_;
  uint32_t id_;
  trace::ChunkHeader no_chunk_;
};

}  // namespace cuvet::interposer
