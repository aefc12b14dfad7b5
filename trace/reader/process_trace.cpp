#include "trace/reader/process_trace.h"

#include <ctime>
#include <fstream>
#include <sstream>

namespace cuvet::trace {
namespace {

uint64_t monotonic_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// A field of /proc/PID/stat, by its number in proc(5).
std::string stat_field(std::string_view stat, int number) {
  std::istringstream fields{std::string(stat.substr(stat.rfind(')') + 1))};
  std::string field;
  for (int i = 3; i <= number; ++i) {
    if (!(fields >> field)) return {};
  }
  return field;
}

bool is_running(const Definitions& definitions) {
  constexpr int kState = 3;
  constexpr int kStartTime = 22;
  if (definitions.property("boot") != contents_of("/proc/sys/kernel/random/boot_id")) return false;
  const std::string now = contents_of("/proc/" + std::to_string(definitions.number_property("pid")) + "/stat");
  return !now.empty() && stat_field(now, kState) != "Z" &&
         stat_field(now, kStartTime) == stat_field(definitions.property("stat"), kStartTime);
}

}  // namespace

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
