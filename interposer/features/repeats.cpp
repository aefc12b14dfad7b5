#include "interposer/features/repeats.h"

#include "interposer/features/state.h"

namespace cuvet::interposer {

using trace::Sealed;
using trace::Source;

constexpr uint32_t kEvictionsPerSalt = 2048;

[[gnu::hot]] void GetterSlots::record(Call& call, uint32_t function) {
  Thread& thread = call.thread;
  const auto fields = call.function.fields;
  Slot seen{};
  seen.function = fields.size() <= kMaxValues ? function : 0;
  for (size_t i = 0; i < fields.size() && seen.function != 0; ++i) {
    // This list is empty here, since the call is no plain getter during a capture.
    if (fields[i].source == Source::kCaptureFrontier) continue;
    if (fields[i].source == Source::kTextPointee) {
      // A string that the driver owns is compared by its address, which holds only until a module is unloaded.
      seen.epoch = thread.process().kernels.epoch();
    } else if (fields[i].source != Source::kValue && fields[i].source != Source::kPointee) {
      seen.function = 0;
      break;
    }
    seen.values[i] = call.scalar(fields[i]);
  }

  const unsigned index = slot_for(function, thread.getter_salt, seen.values);
  Slot& slot = slots_[index];
  bool same = seen.function != 0 && slot.function == seen.function && slot.epoch == seen.epoch;
  for (size_t i = 0; same && i < fields.size(); ++i) same = slot.values[i] == seen.values[i];
  if (same && thread.lane.append_getter_again(index)) return;

  const KeepErrno keep;
  // Two frequent getters that hash to one slot would evict each other for ever, so the hash changes now and then.
  if (++evictions_ % kEvictionsPerSalt == 0) thread.getter_salt += 2 * kOddWeight;
  slot = seen;
  thread.payload.start().number(index).number(function);
  put_fields(call, false);
  put_fields(call, true);
  thread.lane.append(trace::RecordKind::kGetter, thread.payload);
}

void Poll::before(Call& call) {
  const Lane& lane = call.thread.lane;
  const uint64_t identity = mix(mix(call.hook.number, call.argument(0)), call.stack);
  is_next_turn_ =
      identity == identity_ && call.function.fields.size() == 1 && lane.mark().sequence == end_of_turn_.sequence;
  identity_ = identity;
  const auto between = is_next_turn_ ? lane.since(end_of_turn_) : std::span<const uint8_t>();
  const auto is_getter = [](uint8_t byte) { return byte >= static_cast<uint8_t>(trace::RecordKind::kGetterAgain); };
  is_next_turn_ = is_next_turn_ && between.size() <= kMaxGetters && std::ranges::all_of(between, is_getter);
  if (!is_next_turn_ || !std::ranges::equal(between, std::span(getters_, getter_count_))) repeat_ = nullptr;
  getter_count_ = is_next_turn_ ? between.size() : 0;
  std::copy_n(between.begin(), getter_count_, getters_);
}

bool Poll::absorb(Call& call, int result, uint64_t exit_time) {
  Thread& thread = call.thread;
  const Lane::Mark now = thread.lane.mark();
  is_next_turn_ = is_next_turn_ && result == result_ && now == after_entry_ && now.sequence == end_of_turn_.sequence;
  if (!is_next_turn_ || repeat_ == nullptr) return false;
  const trace::RepeatPayload payload{Sealed::seal(++count_), Sealed::seal(exit_time - time_at_end_)};
  std::memcpy(repeat_, &payload, sizeof payload);
  thread.lane.rewind(end_of_turn_);
  thread.last_time = time_at_end_;
  return true;
}

void Poll::exit_written(Call& call, int result) {
  Thread& thread = call.thread;
  repeat_ = nullptr;
  if (is_next_turn_) {
    const trace::RepeatPayload none{};
    thread.payload.start().append(reinterpret_cast<const uint8_t*>(&none), sizeof none);
    thread.payload.append(getters_, getter_count_);
    repeat_ = thread.lane.append(trace::RecordKind::kRepeat, thread.payload);
    count_ = 0;
  }
  result_ = result;
  end_of_turn_ = thread.lane.mark();
  time_at_end_ = thread.last_time;
}

}  // namespace cuvet::interposer
