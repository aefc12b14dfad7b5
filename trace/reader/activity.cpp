#include "trace/reader/activity.h"

#include <algorithm>

#include "trace/reader/event.h"

namespace cuvet::trace {
namespace {

template <class Visit>
void for_each_record(const ProcessTrace& trace, const Visit& visit) {
  std::vector<uint8_t> records;
  for (const auto& [lane, chunks] : trace.file().lanes()) {
    if (lane == kDefinitionLane) continue;
    try {
      for (const Chunk& chunk : chunks) {
        trace.file().load(chunk, records, trace.running_at().has_value());
        for (Cursor in(records); !in.at_end();) {
          const auto kind = static_cast<RecordKind>(in.byte());
          if (kind < RecordKind::kGetterAgain) visit(kind, Cursor(in.bytes()));
        }
      }
    } catch (const Damage&) {
      continue;
    }
  }
}

}  // namespace

bool has_gpu_timing(const ProcessTrace& trace) { return !trace.definitions().property(kGpuTimingProperty).empty(); }

void for_each_gpu_span(ProcessTrace& trace, const std::function<void(const GpuSpan&)>& callback) {
  if (!has_gpu_timing(trace)) return;
  for_each_record(trace, [&](RecordKind kind, Cursor in) {
    if (kind != RecordKind::kGpuSpan) return;
    GpuSpan span{};
    span.start = in.number_up_to(kMaxTime);
    span.end = span.start + in.number_up_to(kMaxTime);
    span.thread = in.id();
    // Stored as the distance from the start, which is small.
    span.call_enter = span.start - static_cast<uint64_t>(in.signed_number());
    span.device = static_cast<int>(std::clamp<int64_t>(in.signed_number(), -1, INT16_MAX));
    const uint64_t stored_kind = in.number();
    span.kind = static_cast<GpuSpan::Kind>(stored_kind);
    span.name = in.id();
    if (stored_kind <= static_cast<uint64_t>(GpuSpan::Kind::kMemset)) callback(span);
  });
}

}  // namespace cuvet::trace
