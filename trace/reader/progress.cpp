#include "trace/reader/progress.h"

#include <algorithm>
#include <utility>

#include "trace/reader/call.h"

namespace cuvet::trace {
namespace {

constexpr uint64_t kNotReady = 600;  // CUDA_ERROR_NOT_READY

const Function& defined_function(const Definitions& definitions, uint32_t id) {
  const auto found = definitions.functions.find(id);
  if (found == definitions.functions.end()) throw Damage{};
  return found->second;
}

}  // namespace

bool may_wait_for_device(const Function& function) {
  using enum CallClass;
  constexpr std::array kWaiting = {kSynchronize, kImplicitWait, kCopy,        kMemset,
                                   kFree,        kDestroy,      kLaunch,      kHostFunction,
                                   kRecordEvent, kWaitEvent,    kLaunchGraph, kPrimaryContext};
  // Making or giving up a context can take seconds on a busy machine.
  if (function.variant == Variant::kRetain || function.variant == Variant::kRelease) return false;
  return function.library == Library::kDriver && std::ranges::count(kWaiting, function.call_class) != 0;
}

void ProgressReader::read(Bytes records, const Definitions& definitions, Position& position) {
  for (Cursor all(records); !all.at_end();) {
    const auto kind = static_cast<RecordKind>(all.byte());
    if (kind >= RecordKind::kGetterAgain) continue;
    Cursor in(all.bytes());
    if (kind == RecordKind::kCallback) ++position.steps;
    if (kind == RecordKind::kRepeat)
      position.queries += Sealed::value_of(read_as<RepeatPayload>(in.take(sizeof(RepeatPayload))).count);
    if (kind == RecordKind::kThread) in.number(), in.number(), position.thread = in.number();
    if (kind == RecordKind::kEnter) position.open_calls.push_back(in.id());
    if ((kind != RecordKind::kEnter && kind != RecordKind::kExit) || position.open_calls.empty()) continue;
    const Function& function = defined_function(definitions, position.open_calls.back());
    if (kind == RecordKind::kExit) position.open_calls.pop_back();
    if (function.call_class == CallClass::kQuery) {
      if (kind != RecordKind::kExit) continue;
      ++position.queries;
      in.number(), position.has_found_unfinished = in.number() == kNotReady;
    } else if (!function.is_getter() && function.call_class != CallClass::kSetContext &&
               function.name != "cuMemGetInfo") {
      ++position.steps;
      position.has_found_unfinished = false;
    }
  }
}

ProgressReader::Look ProgressReader::look(const ProcessTrace& trace) {
  Look look;
  std::vector<uint8_t> records;
  for (const auto& [id, chunks] : trace.file().lanes()) {
    if (id == kDefinitionLane) continue;
    Lane& lane = lanes_[id];
    Position position = lane.at_last_chunk;
    const auto sequence_of = [](const Chunk& chunk) { return chunk.header.sequence; };
    for (auto chunk = std::ranges::lower_bound(chunks, position.chunk, {}, sequence_of); chunk != chunks.end();
         ++chunk, ++position.chunk) {
      // A live check has given back the chunks in between.
      if (std::exchange(position.chunk, sequence_of(*chunk)) != sequence_of(*chunk))
        position.open_calls.clear(), ++position.steps;
      lane.at_last_chunk = position;
      trace.file().load(*chunk, records, true);
      read(records, trace.definitions(), position);
      // The next chunk may have appeared before this one's last records were seen.
      if (!is_continued(records)) break;
    }
    const size_t hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(records.data()), records.size()});
    look.steps += position.steps;
    look.queries[position.thread] = position.queries;
    if (std::exchange(lane.hash_of_last_chunk, hash) != hash && position.has_found_unfinished)
      look.polling.insert(position.thread);
    if (!position.open_calls.empty() &&
        may_wait_for_device(defined_function(trace.definitions(), position.open_calls.back())))
      look.blocked.insert(position.thread);
  }
  return look;
}

}  // namespace cuvet::trace
