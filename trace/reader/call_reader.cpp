#include "trace/reader/call_reader.h"

#include "trace/reader/proc.h"

namespace cuvet::trace {

using Item = LaneReader::Item;

namespace {

// A thread reads the clock a moment before it writes its record, so the latest events may not all be there yet.
constexpr uint64_t kLag = 50'000'000;
// A call is placed where it began, but can be read only once it has returned. The other threads' events wait for it
// this long, and then go first.
constexpr uint64_t kPatience = 2'000'000'000;

}  // namespace

CallReader::CallReader(ProcessTrace& trace, Getters getters)
    : trace_(trace), getters_(getters), budget_(trace.budget()) {
  if (trace.health().given_back == 0) resume();
}

void CallReader::resume() {
  // The lanes of a running process are read at different moments. Only up to the time of looking at the file are all
  // of them sure to be complete, so reading stops there.
  last_order_ = trace_.running_at() ? 2 * *trace_.running_at() : UINT64_MAX;
  if (trace_.is_following()) {
    const uint64_t now = monotonic_now();
    trace_.look_again();
    last_order_ = 2 * (now - kLag);
    oldest_awaited_ = 2 * (now - std::min(now, kPatience));
  }
  const auto& all = trace_.file().lanes();
  for (auto lane = all.upper_bound(last_lane_); lane != all.end(); ++lane) {
    stalled_.push_back(lanes_.size());
    lanes_.emplace_back(trace_, last_lane_ = lane->first, functions_, budget_, getters_ == Getters::kInclude);
  }
  for (const size_t lane : std::exchange(stalled_, {})) waiting_.push({0, lane, Item::kThreadStart});
}

void CallReader::stall(size_t lane) {
  stalled_.push_back(lane);
  const std::optional<uint64_t> unfinished = lanes_[lane].order_of_unfinished();
  if (unfinished && *unfinished > oldest_awaited_) last_order_ = std::min(last_order_, *unfinished);
}

void CallReader::give_back() {
  for (LaneReader& lane : lanes_) lane.give_back();
}

const Call* CallReader::number(Call& call) {
  call.index = calls_ + std::min<uint64_t>(call.count, 1);
  calls_ += call.count;
  return &call;
}

Event CallReader::event_of(LaneReader& lane, Item item) {
  if (item == Item::kPiece) return &lane.piece();
  return item == Item::kScopeEdge ? Event(&lane.scope_edge()) : Event(number(lane.call()));
}

std::optional<Event> CallReader::next_event() {
  const auto is_event = [](Item item) {
    return item == Item::kCall || item == Item::kScopeEdge || item == Item::kPiece;
  };
  while (true) {
    if (active_) {
      LaneReader& lane = lanes_[*active_];
      const Item item = lane.advance();
      calls_ += lane.take_skipped_getters();
      if (item == Item::kGetter) return number(lane.call());
      const Waiting next{lane.order(), *active_, item};
      // Most of the time one thread makes many calls in a row.
      if (is_event(item) && next.order <= last_order_ && (waiting_.empty() || waiting_.top() < next))
        return event_of(lane, item);
      if (item == Item::kStalled) {
        stall(*active_);
      } else if (item != Item::kEnd && (item != Item::kBroken || next.order != 0)) {
        // A lane that breaks before its first record says nothing about when it was lost.
        waiting_.push(next);
      }
      active_.reset();
    }
    if (waiting_.empty() || waiting_.top().item == Item::kBroken || waiting_.top().order > last_order_)
      return std::nullopt;
    const Waiting first = waiting_.top();
    waiting_.pop();
    active_ = first.lane;
    if (is_event(first.item)) return event_of(lanes_[first.lane], first.item);
  }
}

const Call* CallReader::next() {
  while (const std::optional<Event> event = next_event()) {
    if (const auto* call = std::get_if<const Call*>(&*event)) return *call;
  }
  return nullptr;
}

uint64_t CallReader::bytes_read() const {
  uint64_t total = 0;
  for (const LaneReader& lane : lanes_) total += lane.bytes_read();
  return total;
}

}  // namespace cuvet::trace
