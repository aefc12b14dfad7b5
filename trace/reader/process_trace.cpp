#include "trace/reader/process_trace.h"

#include "trace/reader/proc.h"

namespace cuvet::trace {

// The chunks are measured before the definitions are read. A running process defines each thing before it uses it, so
// every call that is read then has its definitions.
ProcessTrace::ProcessTrace(const TraceSource& source)
    : opened_at_(monotonic_now()),
      is_packed_(source.container != nullptr),
      is_following_(source.is_followed),
      was_followed_(source.is_followed),
      file_(source) {
  read_definitions();
  note_ending();
}

void ProcessTrace::look_again() {
  file_.look_again();
  if (!health().is_damaged && !health().is_over_budget) read_definitions();
}

void ProcessTrace::stop_following() {
  is_following_ = false;
  opened_at_ = monotonic_now();
  look_again();
  note_ending();
}

void ProcessTrace::read_definitions() {
  try {
    read_new_definitions();
  } catch (const OverBudget&) {
    file_.health().is_over_budget = true;
  } catch (const OverLimit& over) {
    file_.health().passed_limit = over.limit;
    file_.health().is_damaged = true;
  } catch (const Damage&) {
    file_.health().is_damaged = !file_.health().is_cut_off;
  }
}

void ProcessTrace::note_ending() {
  const bool runs = is_following_ || (health().ending == Ending::kNotSeen && !is_packed_ && is_running(definitions_));
  running_at_ = runs ? std::optional(opened_at_) : std::nullopt;
  definitions_.properties.erase(kLastSeenProperty);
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

void ProcessTrace::read_new_definitions() {
  const auto lane = file_.lanes().find(kDefinitionLane);
  if (lane == file_.lanes().end()) return;
  std::vector<uint8_t> records;
  for (;; ++definition_chunk_, definition_bytes_ = 0) {
    const Chunk chunk = file_.measure(kDefinitionLane, definition_chunk_);
    if (static_cast<uint32_t>(chunk.header.commit) > definition_bytes_) {
      file_.load(chunk, records);
      for (Cursor in(Bytes(records).subspan(std::min(definition_bytes_, records.size()))); !in.at_end();) {
        const auto kind = static_cast<RecordKind>(in.byte());
        const Bytes payload = in.bytes();
        const auto position = static_cast<size_t>(payload.data() - records.data());
        budget_.spend(Definitions::memory_for(kind, payload.size()));
        definitions_.add(kind, payload, chunk.offset + sizeof chunk.header + position);
        definition_bytes_ = position + payload.size();
      }
    }
    // Once a later chunk exists, this one gets no more definitions.
    if (definition_chunk_ + 1 == lane->second.size()) return;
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
