#include "trace/reader/call_reader.h"

namespace cuvet::trace {

using Item = LaneReader::Item;

CallReader::CallReader(ProcessTrace& trace, Getters getters) : budget_(trace.budget()) {
  for (const auto& [id, function] : trace.definitions().functions) {
    functions_.resize(id + 1);
    functions_[id] = &function;
  }
  // The lanes of a running process are read at different moments. Only up to the time of opening the trace are all of
  // them sure to be complete, so reading stops there.
  if (const auto opened = trace.running_at()) last_order_ = 2 * *opened;
  for (const auto& [id, chunks] : trace.file().lanes()) {
    if (id == kDefinitionLane) continue;
    waiting_.push({0, lanes_.size(), Item::kThreadStart});
    lanes_.emplace_back(trace, chunks, functions_, budget_, getters == Getters::kInclude);
  }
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
      // A lane that breaks before its first record says nothing about when it was lost.
      if (item != Item::kEnd && (item != Item::kBroken || next.order != 0)) waiting_.push(next);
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
