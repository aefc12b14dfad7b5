#include "trace/reader/process_trace.h"

#include "trace/reader/proc.h"

namespace cuvet::trace {

// The chunks are measured before the definitions are read. A running process defines each thing before it uses it, so
// every call that is read then has its definitions.
ProcessTrace::ProcessTrace(const TraceSource& source) : opened_at_(monotonic_now()), file_(source) {
  try {
    read_definitions();
  } catch (const OverBudget&) {
    file_.health().is_over_budget = true;
  } catch (const OverLimit& over) {
    file_.health().passed_limit = over.limit;
    file_.health().is_damaged = true;
  } catch (const Damage&) {
    file_.health().is_damaged = !file_.health().is_cut_off;
  }
  if (health().ending == Ending::kNotSeen && !source.container && is_running(definitions_)) running_at_ = opened_at_;
  note_last_sighting();
}

void ProcessTrace::note_last_sighting() {
  LastSighting sighting{};
  file_.read(LastSighting::kOffset, &sighting, sizeof sighting);
  // If calls are missing at the end, a wait that seems unfinished may have returned long ago.
  if (!health().is_whole()) return;
  if (running_at_) {
    definitions_.properties[kLastSeenProperty] = std::to_string(*running_at_);
  } else if (Sealed::intact(sighting.milliseconds) && Sealed::intact(sighting.has_timed_out)) {
    definitions_.properties[kLastSeenProperty] = std::to_string(Sealed::value_of(sighting.milliseconds) * 1'000'000);
    definitions_.properties[kTimedOutProperty] = std::to_string(Sealed::value_of(sighting.has_timed_out));
  }
}

void ProcessTrace::read_definitions() {
  const auto lane = file_.lanes().find(kDefinitionLane);
  if (lane == file_.lanes().end()) return;
  std::vector<uint8_t> records;
  for (Chunk chunk : lane->second) {
    file_.read(chunk.offset + offsetof(ChunkHeader, commit), &chunk.header.commit, sizeof chunk.header.commit);
    if (static_cast<uint32_t>(chunk.header.commit) > chunk.header.size) throw Damage{};
    file_.load(chunk, records);
    for (Cursor in(records); !in.at_end();) {
      const auto kind = static_cast<RecordKind>(in.byte());
      const Bytes payload = in.bytes();
      budget_.spend(Definitions::memory_for(kind, payload.size()));
      definitions_.add(kind, payload,
                       chunk.offset + sizeof chunk.header + static_cast<uint64_t>(payload.data() - records.data()));
    }
  }
}

const ThreadInfo& ProcessTrace::thread(uint32_t serial) const {
  static const ThreadInfo kUnknown;
  const auto found = threads_.find(serial);
  return found == threads_.end() ? kUnknown : found->second;
}

std::vector<uint8_t> ProcessTrace::stored_bytes(const Image& image) const {
  std::vector<uint8_t> bytes(image.place == ImagePlace::kStored ? image.size : 0);
  bytes.resize(file_.read(image.offset, bytes.data(), bytes.size()));
  return bytes;
}

}  // namespace cuvet::trace
