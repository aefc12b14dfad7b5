#include "trace/reader/activity.h"

#include <algorithm>
#include <unordered_map>

namespace cuvet::trace {
namespace {

constexpr uint64_t kMaxTime = uint64_t{1} << 62;
// A pop looks through this many open ranges for the latest push in its own domain.
constexpr size_t kMaxInterleaved = 64;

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

// Pairs beginnings with ends: pushed ranges by thread and domain, started ones by their id.
class RangeMatcher {
 public:
  explicit RangeMatcher(const std::function<void(const NvtxRange&)>& callback) : callback_(callback) {}

  void add(RecordKind kind, Cursor in) {
    if (kind != RecordKind::kRangeBegin && kind != RecordKind::kRangeEnd) return;
    const uint64_t time = in.number_up_to(kMaxTime);
    const uint32_t thread = in.id();
    const uint64_t domain = in.number();
    const uint64_t id = in.number();
    std::vector<Pushed>& stack = pushed_[thread];
    if (kind == RecordKind::kRangeEnd) return id == 0 ? pop(stack, domain, time) : end(id, time);
    const NvtxRange range{time, NvtxRange::kNeverEnded, thread, in.id(), id == 0};
    if (id == 0) {
      stack.push_back({range, domain});
    } else if (const auto ended = early_ends_.extract(id)) {
      emit(range, ended.mapped());
    } else {
      started_[id] = range;
    }
  }

  void finish() const {
    for (const auto& [thread, stack] : pushed_) {
      for (const Pushed& open : stack) callback_(open.range);
    }
    for (const auto& [id, range] : started_) callback_(range);
  }

 private:
  struct Pushed {
    NvtxRange range;
    uint64_t domain;
  };

  void emit(NvtxRange range, uint64_t end) const {
    range.end = std::max(range.start, end);
    callback_(range);
  }

  void pop(std::vector<Pushed>& stack, uint64_t domain, uint64_t time) const {
    for (size_t i = stack.size(); i > 0 && stack.size() - i < kMaxInterleaved; --i) {
      if (stack[i - 1].domain != domain) continue;
      stack[i - 1].range.nests = i == stack.size();
      emit(stack[i - 1].range, time);
      stack.erase(stack.begin() + static_cast<ptrdiff_t>(i - 1));
      return;
    }
  }

  void end(uint64_t id, uint64_t time) {
    if (const auto started = started_.extract(id)) return emit(started.mapped(), time);
    early_ends_[id] = time;
  }

  const std::function<void(const NvtxRange&)>& callback_;
  std::map<uint32_t, std::vector<Pushed>> pushed_;
  std::map<uint64_t, NvtxRange> started_;
  std::unordered_map<uint64_t, uint64_t> early_ends_;  // ended on a thread whose lane is read first
};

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

void for_each_range(ProcessTrace& trace, const std::function<void(const NvtxRange&)>& callback) {
  if (trace.definitions().property(kRangesProperty).empty()) return;
  RangeMatcher matcher(callback);
  for_each_record(trace, [&](RecordKind kind, Cursor in) { matcher.add(kind, in); });
  matcher.finish();
}

}  // namespace cuvet::trace
