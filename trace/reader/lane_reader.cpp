#include "trace/reader/lane_reader.h"

#include <algorithm>
#include <bit>

namespace cuvet::trace {
namespace {

using Item = LaneReader::Item;

constexpr Limit kOpenCalls{4096, "open calls on a thread"};
constexpr Limit kBlockBytes{kMaxBytesSize, "bytes in a block"};
constexpr Limit kCallBytes{size_t{32} << 20, "bytes in a call"};  // no block or list may begin after them
constexpr Limit kListLength{size_t{1} << 20, "items in a list"};
constexpr uint64_t kDomainOfLibraries = UINT64_MAX;  // which no NVTX domain has
constexpr size_t kMaxThreadName = 64;
constexpr size_t kBytesOfAThread = 2 * sizeof(ThreadInfo) + 2 * kMaxThreadName;
constexpr auto kGetterAgain = static_cast<uint8_t>(RecordKind::kGetterAgain);

// A creation takes effect when it returns, anything else when it starts. Otherwise one thread's free and another's
// allocation of the same address could be replayed the wrong way round.
bool takes_effect_at_exit(const Function& function) {
  switch (function.call_class) {
    case CallClass::kCreate:
    case CallClass::kBorrow:
    case CallClass::kRetain:
    case CallClass::kAllocate:
    case CallClass::kCopyGraph:
    case CallClass::kEndCapture:
    case CallClass::kAddNode: return true;
    default: return function.variant == Variant::kRetain;
  }
}

const Function& callback_function() {
  static const Function function = [] {
    Function start{.name = "host function",
                   .fields = {{"token", "", Encoding::kUnsigned, false}},
                   .call_class = CallClass::kCallback};
    start.role_fields.fill(kNoField);
    start.role_fields[static_cast<size_t>(Role::kValue)] = 0;
    return start;
  }();
  return function;
}

const Function& callback_return_function() {
  static const Function function = [] {
    Function end{.name = "host function returns", .call_class = CallClass::kCallbackReturn};
    end.role_fields.fill(kNoField);
    return end;
  }();
  return function;
}

const Function& host_access_function(HostAccessKind kind) {
  const auto named = [](const char* name) {
    Function access{.name = name, .call_class = CallClass::kHostAccess};
    for (const char* field : {"kind", "address", "size", "submitted"})
      access.fields.push_back({field, "", Encoding::kUnsigned, false});
    access.role_fields.fill(kNoField);
    return access;
  };
  static const std::array functions = {named("host read"), named("host write"), named("host change")};
  return functions[static_cast<size_t>(kind)];
}

}  // namespace

Item LaneReader::advance() {
  try {
    while (true) {
      if (!with_getters_ && repeat_count_ == 0) skip_getters();
      if (repeat_count_ != 0) {
        if (const auto item = continue_repeat()) return *item;
      } else if (cursor_.at_end()) {
        if (!read_more()) return trace_.is_following() ? Item::kStalled : finish();
      } else if (const uint8_t kind = cursor_.byte(); kind >= kGetterAgain) {
        if (const auto item = getter(kind - kGetterAgain, 1)) return *item;
      } else if (const auto item = read_record(static_cast<RecordKind>(kind), Cursor(cursor_.bytes()))) {
        return *item;
      }
    }
  } catch (const OverBudget&) {
    trace_.file_.health().is_over_budget = true;
    return give_up();
  } catch (const OverLimit& over) {
    trace_.file_.health().passed_limit = over.limit;
    return give_up();
  } catch (const Damage&) {
    return give_up();
  }
}

void LaneReader::skip_getters() {
  const Bytes rest(cursor_.position(), cursor_.remaining());
  const auto other = std::ranges::find_if(rest, [](uint8_t kind) { return kind < kGetterAgain; });
  skipped_getters_ += cursor_.take(static_cast<size_t>(other - rest.begin())).size();
}

Item LaneReader::give_up() {
  Health& health = trace_.file_.health();
  // After a loss the last records may refer to definitions that were never written.
  const bool is_explained = health.is_cut_off || health.is_over_budget || health.loss != Loss::kNone;
  if (!is_explained && !trace_.running_at()) health.is_damaged = true;
  if (order_ == 0) health.lacks_lanes = true;
  return Item::kBroken;
}

bool LaneReader::read_more() {
  const std::optional<Bytes> records = trace_.was_followed() ? chunks_.next_of_growing(trace_.is_following())
                                                             : chunks_.next(trace_.running_at().has_value());
  if (!records) return false;
  // A process defines each thing before it uses it, so these records have all their definitions now.
  if (trace_.was_followed()) trace_.look_again();
  cursor_ = Cursor(*records);
  return true;
}

std::optional<uint64_t> LaneReader::order_of_unfinished() const {
  if (depth_ != 0) return std::max(order_, 2 * open_.front().enter);
  return chunks_.holds_records_back() ? std::optional(order_) : std::nullopt;
}

Item LaneReader::finish() {
  if (chunks_.expects_more()) throw Damage{};
  if (trace_.health().loss != Loss::kNone) return Item::kEnd;
  // The checksum does not cover the getter in flight, so its id is stored twice and the copies must agree.
  const uint32_t in_flight = chunks_.getter_in_flight() & 0xffff;
  if (in_flight != chunks_.getter_in_flight() >> 16) throw Damage{};
  if (!std::exchange(getter_in_flight_read_, true) && in_flight != 0) {
    Call& call = push_call();
    start_call(call, function(in_flight));
    call.has_inputs = false;
  }
  if (depth_ == 0) return Item::kEnd;
  Call& call = open_[--depth_];
  call.returned = false;
  call.exit = call.enter;
  return emit(call);
}

const Function& LaneReader::function(uint64_t id) const {
  if (id < functions_.size() && functions_[id] != nullptr) return *functions_[id];
  const auto& defined = trace_.definitions().functions;
  const auto found = id > kMaxFunctionId ? defined.end() : defined.find(static_cast<uint32_t>(id));
  if (found == defined.end()) throw Damage{};
  functions_.resize(std::max<size_t>(functions_.size(), id + 1));
  return *(functions_[id] = &found->second);
}

Call& LaneReader::push_call() {
  kOpenCalls.enforce(depth_ + 1);
  if (depth_ == open_.size()) budget_.spend(2 * sizeof(Call)), open_.emplace_back();
  may_repeat_ = false;
  return open_[depth_++];
}

void LaneReader::pay_for(Call& call) {
  budget_.spend_up_to(call.values.capacity() * sizeof(Value) + call.launches.capacity() * sizeof(KernelArguments) +
                          call.remarks.capacity() * sizeof(Remark) + call.storage.capacity(),
                      call.memory_paid);
}

void LaneReader::start_call(Call& call, const Function& function) const {
  call.function = &function;
  call.count = 1;
  call.enter = call.exit = time_;
  call.context = context_;
  call.device = device_;
  call.thread = thread_;
  call.stack = call.result = 0;
  call.returned = call.has_inputs = true;
  call.values.assign(function.fields.size(), {});
  call.launches.clear();
  call.remarks.clear();
  call.storage.clear();
  call.library_call = library_calls_.open();
}

Item LaneReader::emit(Call& call) {
  current_ = &call;
  order_ = std::max(order_, call.returned && takes_effect_at_exit(*call.function) ? 2 * call.exit : 2 * call.enter + 1);
  return Item::kCall;
}

std::optional<Item> LaneReader::getter(size_t slot, uint64_t count) {
  if (!with_getters_) return skipped_getters_ += count, std::nullopt;
  if (slot >= getters_.size() || getters_[slot].function == nullptr) throw Damage{};
  current_ = &getters_[slot];
  current_->count = count;
  current_->enter = current_->exit = time_;
  current_->context = context_;
  current_->device = device_;
  current_->thread = thread_;
  return Item::kGetter;
}

std::optional<Item> LaneReader::continue_repeat() {
  if (!repeat_getters_.empty()) {
    const size_t slot = repeat_getters_.front() % kGetterSlots;
    repeat_getters_ = repeat_getters_.subspan(1);
    return getter(slot, repeat_count_);
  }
  Call& query = open_[depth_];
  query.count = std::exchange(repeat_count_, 0);
  query.enter = time_;
  query.exit = time_ + repeat_elapsed_;
  return emit(query);
}

std::optional<Item> LaneReader::read_record(RecordKind kind, Cursor in) {
  switch (kind) {
    case RecordKind::kContinued: return chunks_.note_continued(), std::nullopt;
    case RecordKind::kThread: {
      time_ += in.number();
      const uint32_t serial = in.id();
      if (serial != thread_) context_ = 0, device_ = -1, budget_.spend(kBytesOfAThread);
      thread_ = serial;
      chunks_.keep_current();
      trace_.threads_[serial] = {in.number(), std::string(in.text().substr(0, kMaxThreadName))};
      order_ = std::max(order_, 2 * time_);
      return Item::kThreadStart;
    }
    case RecordKind::kContext:
      context_ = in.number();
      device_ = static_cast<int>(std::clamp<int64_t>(in.signed_number(), -1, INT16_MAX));
      return std::nullopt;
    case RecordKind::kGetter: {
      const size_t slot = in.number_up_to(kGetterSlots - 1);
      // Even when getters are not wanted, their fields change the slots that later calls build on.
      if (getters_.empty()) {
        getters_.resize(with_getters_ ? kGetterSlots : 1);
        budget_.spend(kGetterSlots * sizeof(Call));
      }
      Call& call = getters_[with_getters_ ? slot : 0];
      start_call(call, function(in.number()));
      call.is_timed = false;
      read_fields(in, call, false);
      read_fields(in, call, true);
      return getter(slot, 1);
    }
    case RecordKind::kEnter: {
      Call& call = push_call();
      start_call(call, function(in.number()));
      call.stack = in.id();
      read_fields(in, call, false);
      call.enter = time_ += in.number();
      return std::nullopt;
    }
    case RecordKind::kRemark:
      if (depth_ == 0) return std::nullopt;
      open_[depth_ - 1].remarks.push_back({static_cast<RemarkKind>(in.number()), in.number()});
      return pay_for(open_[depth_ - 1]), std::nullopt;
    case RecordKind::kDigests: {
      if (depth_ == 0) return std::nullopt;
      Call& call = open_[depth_ - 1];
      const Bytes bytes = in.take(in.remaining());
      call.remarks.push_back({RemarkKind::kDigests, uint64_t{call.storage.size()} << 32 | bytes.size()});
      call.storage.insert(call.storage.end(), bytes.begin(), bytes.end());
      return pay_for(call), std::nullopt;
    }
    case RecordKind::kExit: {
      if (depth_ == 0) throw Damage{};
      Call& call = open_[--depth_];
      call.exit = time_ += in.number();
      call.result = in.id();
      if (call.result == 0 && call.function->has_outputs) read_fields(in, call, true);
      may_repeat_ = call.function->call_class == CallClass::kQuery;
      return emit(call);
    }
    case RecordKind::kRepeat: {
      const auto repeat = read_as<RepeatPayload>(in.take(sizeof(RepeatPayload)));
      if (repeat.count == 0 && repeat.elapsed == 0) return std::nullopt;
      if (!std::exchange(may_repeat_, false) || !Sealed::intact(repeat.count) || !Sealed::intact(repeat.elapsed))
        throw Damage{};
      repeat_count_ = Sealed::value_of(repeat.count);
      repeat_elapsed_ = Sealed::value_of(repeat.elapsed);
      repeat_getters_ = in.take(in.remaining());
      return std::nullopt;
    }
    case RecordKind::kCallback: {
      time_ += in.number();
      Call& call = push_call();
      --depth_;
      start_call(call, callback_function());
      call.count = 0;
      call.values[0].number = in.number();
      return emit(call);
    }
    case RecordKind::kPiece: return read_piece(in);
    case RecordKind::kCallbackReturn: {
      Call& call = start_lone_call(callback_return_function(), in.number_up_to(kMaxTime), 0);
      call.count = 0;
      return emit(call);
    }
    case RecordKind::kHostAccess: return read_host_access(in);
    case RecordKind::kRuntimeFailure: return read_runtime_failure(in);
    case RecordKind::kRunningTest:
      scope_edge_ = {.kind = ScopeKind::kTest, .begins = true, .time = in.number_up_to(kMaxTime), .name = in.id()};
      if (depth_ == 0) order_ = std::max(order_, 2 * scope_edge_.time);
      return Item::kScopeEdge;
    case RecordKind::kRangeBegin:
    case RecordKind::kRangeEnd: return read_range_edge(kind == RecordKind::kRangeBegin, in);
    case RecordKind::kLibraryBegin:
    case RecordKind::kLibraryEnd: return read_library_edge(kind == RecordKind::kLibraryBegin, in);
    default: return std::nullopt;
  }
}

// Reading the clock would slow every library call, so its edges have the lane's latest time.
Item LaneReader::read_library_edge(bool begins, Cursor in) {
  scope_edge_ = {
      .kind = ScopeKind::kLibraryCall, .begins = begins, .time = std::min(time_, kMaxTime), .thread = thread_};
  scope_edge_.domain = kDomainOfLibraries;
  if (begins) {
    scope_edge_.name = in.id();
    library_calls_.begin(function(scope_edge_.name), in, budget_);
  } else {
    library_calls_.end();
  }
  return Item::kScopeEdge;
}

// For a call that is all in one record, with a time of its own.
Call& LaneReader::start_lone_call(const Function& function, uint64_t time, uint32_t stack) {
  Call& call = push_call();
  --depth_;
  start_call(call, function);
  call.enter = call.exit = time;
  call.stack = stack;
  return call;
}

Item LaneReader::read_host_access(Cursor in) {
  const uint64_t time = in.number_up_to(kMaxTime);
  const uint32_t stack = in.id();
  const uint64_t kind = in.number_up_to(static_cast<uint64_t>(HostAccessKind::kChanged));
  Call& call = start_lone_call(host_access_function(static_cast<HostAccessKind>(kind)), time, stack);
  call.count = 0;
  call.values = {{kind}, {in.number()}, {in.number()}, {in.number()}};
  return emit(call);
}

// It is placed where it returned, after the driver calls that it made.
Item LaneReader::read_runtime_failure(Cursor in) {
  const uint64_t time = in.number_up_to(kMaxTime);
  const uint32_t stack = in.id();
  const Function& failed = function(in.number());
  if (failed.library != Library::kRuntimeByCupti) throw Damage{};
  Call& call = start_lone_call(failed, time, stack);
  call.result = in.id();
  call.remarks.push_back({RemarkKind::kEntered, time - in.number_up_to(time)});
  return emit(call);
}

Item LaneReader::read_range_edge(bool begins, Cursor in) {
  scope_edge_ = {.kind = ScopeKind::kNvtxRange, .begins = begins, .time = in.number_up_to(kMaxTime), .thread = in.id()};
  scope_edge_.domain = in.number();
  scope_edge_.id = in.number();
  if (begins) scope_edge_.name = in.id();
  // A range inside a call must not move that call, which comes later in the lane but began earlier.
  if (depth_ == 0) order_ = std::max(order_, 2 * scope_edge_.time);
  return Item::kScopeEdge;
}

Item LaneReader::read_piece(Cursor in) {
  piece_.action = static_cast<PieceAction>(in.number_up_to(UINT8_MAX));
  piece_.allocator = static_cast<Allocator>(in.number_up_to(UINT8_MAX));
  piece_.pool = in.number();
  piece_.time = std::min(time_ + in.number_up_to(kMaxTime), kMaxTime);
  piece_.thread = thread_;
  piece_.stack = in.id();
  piece_.address += static_cast<uint64_t>(in.signed_number());
  piece_.size = std::min(in.number(), UINT64_MAX - piece_.address);
  if (depth_ == 0) order_ = std::max(order_, 2 * piece_.time);
  return Item::kPiece;
}

void LaneReader::read_fields(Cursor& in, Call& call, bool outputs) {
  Value* next = call.values.data();
  for (const Field& field : call.function->fields) {
    Value& value = *next++;
    if (field.is_output != outputs) continue;
    switch (field.encoding) {
      case Encoding::kSigned: value.number = static_cast<uint64_t>(in.signed_number()); break;
      case Encoding::kBytes: value = read_bytes(in, call); break;
      case Encoding::kStringList:
        kCallBytes.enforce(call.storage.size());
        value = {0, static_cast<uint32_t>(call.storage.size()), static_cast<uint32_t>(in.length() * sizeof(uint32_t))};
        kListLength.enforce(value.size / sizeof(uint32_t));
        call.storage.resize(size_t{value.offset} + value.size);
        for (size_t at = value.offset; at < call.storage.size(); at += sizeof(uint32_t)) {
          const uint32_t id = in.id();
          std::memcpy(&call.storage[at], &id, sizeof id);
        }
        break;
      case Encoding::kArguments:
        for (size_t left = in.length(); left > 0; --left) {
          kListLength.enforce(call.launches.size() + 1);
          call.launches.push_back({in.id(), read_bytes(in, call)});
        }
        break;
      default: value.number = in.number();
    }
  }
  pay_for(call);
}

Value LaneReader::read_bytes(Cursor& in, Call& call) {
  const size_t size = in.number_within(kBlockBytes);
  if (size == 0) return {};
  const uint64_t selector = in.number_up_to(2 * kBytesSlots - 1);
  if (slots_.empty()) budget_.spend(kBytesSlots * sizeof(decltype(slots_)::value_type)), slots_.resize(kBytesSlots);
  std::vector<uint64_t>& words = slots_[selector >> 1];
  const size_t count = (size + 7) / 8;
  if ((selector & 1) != 0) {
    const size_t capacity = words.capacity();
    words.assign(count, 0);
    budget_.spend((words.capacity() - capacity) * 8);
  }
  if (words.size() != count) throw Damage{};
  kCallBytes.enforce(call.storage.size());
  for (size_t first = 0; first < count; first += 8) {
    for (unsigned mask = in.byte(); mask != 0; mask &= mask - 1) {
      const size_t index = first + static_cast<size_t>(std::countr_zero(mask));
      if (index >= count) throw Damage{};
      words[index] ^= in.number();
    }
  }
  const Value value{0, static_cast<uint32_t>(call.storage.size()), static_cast<uint32_t>(size)};
  const auto* bytes = reinterpret_cast<const uint8_t*>(words.data());
  call.storage.insert(call.storage.end(), bytes, bytes + size);
  return value;
}

}  // namespace cuvet::trace
