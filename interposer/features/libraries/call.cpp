#include "interposer/features/libraries/call.h"

#include "interposer/features/libraries/table.h"

namespace cuvet::interposer {
namespace {

using trace::Purpose;
using trace::RecordKind;

std::atomic<uint64_t> last_handle_number;

// The recorder of stacks asks what class of call it serves.
constexpr trace::FunctionSpec kNoClassOfCall{};

bool opens_scope(Purpose purpose) {
  return purpose != Purpose::kSetting && purpose != Purpose::kSetStream && purpose != Purpose::kDestroy;
}

}  // namespace

LibraryCall::LibraryCall(Thread& thread, const Hook& hook, const Frame& frame)
    : thread_(thread),
      state_(thread.library),
      hook_(hook),
      frame_(frame),
      memory_(thread.stack, reinterpret_cast<uintptr_t>(&frame)) {}

[[gnu::hot]] uint64_t LibraryCall::run() {
  before();
  const uint64_t result = hook_.invoke(frame_);
  if (thread_.is_of_this_process()) after(static_cast<int>(result) == 0);
  return result;
}

[[gnu::always_inline]] inline void LibraryCall::before() {
  const Busy busy(thread_);
  const KeepErrno keep;
  const Purpose purpose = function().purpose;
  if (purpose == Purpose::kCreate) {
    handle_number_ = ++last_handle_number;
  } else {
    find_handle(pointer(0));
  }
  state_.operands.start();
  if (function().has_code_before) run_entry_before(*this);
  if (opens_scope(purpose)) begin_scope();
  // This comes before the call, after which the library may give the same value to another thread.
  if (purpose == Purpose::kDestroy && handle_ != nullptr) {
    if (handle_->was_seen_created) record_handle_call();
    library_handles.erase(handle_key_);
    handle_ = nullptr;
  }
}

[[gnu::always_inline]] inline void LibraryCall::after(bool has_succeeded) {
  const Busy busy(thread_);
  const KeepErrno keep;
  memory_.forget();
  if (is_scope_) {
    thread_.lane.append(RecordKind::kLibraryEnd, thread_.payload.start());
    state_.open_call = nullptr;
    state_.has_live_kernels = false;
  }
  if (!has_succeeded) return;
  if (function().purpose == Purpose::kCreate) note_creation();
  if (function().purpose == Purpose::kSetStream) note_stream();
  if (function().has_code_after) run_entry_after(*this);
}

[[gnu::hot]] void LibraryCall::find_handle(uint64_t value) {
  if (function().handle_form == trace::HandleForm::kNone) return;
  const bool is_number = function().handle_form == trace::HandleForm::kNumber;
  handle_value_ = is_number ? static_cast<uint32_t>(value) : value;
  // Two versions of a library can give out the same number, though not the same address.
  handle_key_ = mix(handle_value_, is_number ? hook_.library_base : function().library);
  handle_ = library_handles.find(handle_key_);
  if (handle_ == nullptr) return;
  handle_number_ = handle_->number;
  pointer_mode_ = handle_->pointer_mode;
  stream_ = handle_->stream;
  has_stream_ = true;
}

void LibraryCall::add_handle(uint64_t number) {
  handle_ = library_handles.find_or_add(handle_key_);
  if (handle_ == nullptr) return thread_.process().file.stop_for_lack_of_memory(Lock());
  *handle_ = {.number = handle_number_ = number, .context_endings = thread_.process().kernels.context_endings()};
}

[[gnu::cold]] void LibraryCall::note_creation() {
  const uint64_t number = handle_number_;
  uint64_t value = 0;
  if (!memory_.read(pointer(0), &value, function().handle_form == trace::HandleForm::kNumber ? 4 : 8)) return;
  find_handle(value);
  // The library has reused the value, so the handle that had it was destroyed where the recorder could not see it.
  if (handle_ != nullptr && handle_->was_seen_created)
    thread_.process().definitions.gap(Lock(), trace::GapKind::kUnseenHandleRelease, "");
  add_handle(number);
  if (handle_ == nullptr) return;
  handle_->was_seen_created = true;
  handle_->pointer_mode = PointerMode::kHost;
  record_handle_call();
}

void LibraryCall::note_stream() {
  if (handle_ == nullptr) add_handle(++last_handle_number);
  // Frameworks set the stream before every call, nearly always to the one that it has.
  if (handle_ == nullptr || (handle_->was_given_stream && handle_->stream == pointer(1))) return;
  handle_->stream = pointer(1);
  handle_->was_given_stream = true;
  record_handle_call();
}

void LibraryCall::set_work_area(uint64_t address, int64_t size) {
  if (handle_ == nullptr) return;
  handle_->work_area = address;
  handle_->work_area_size = static_cast<uint64_t>(size);
}

void LibraryCall::set_pointer_mode(int mode) {
  if (handle_ != nullptr) handle_->pointer_mode = mode == 0 ? PointerMode::kHost : PointerMode::kDevice;
}

// A call that creates or destroys a handle, or sets its stream, is recorded like a driver call that takes no time.
[[gnu::noinline]] void LibraryCall::record_handle_call() {
  Process& process = thread_.process();
  const uint32_t id = process.definitions.function(hook_);
  HookedCall call{hook_, kNoClassOfCall, frame_, memory_, process.clock.now()};
  const uint32_t stack = stack_id(call, thread_, thread_.stacks, process.stacks);
  const bool creates = function().purpose == Purpose::kCreate;
  Payload& payload = thread_.payload.start().number(id).number(stack);
  if (!creates) payload.number(handle_number_);
  thread_.lane.append(RecordKind::kEnter, payload.number(thread_.advance_to(call.time)));
  payload.start().number(0).number(0);
  thread_.lane.append(RecordKind::kExit, creates ? payload.number(handle_number_) : payload);
}

[[gnu::hot]] void LibraryCall::begin_scope() {
  const Purpose purpose = function().purpose;
  const bool is_work = purpose == Purpose::kWork || purpose == Purpose::kGroupableWork;
  const bool is_described = is_work && is_described_ && has_stream_ && !state_.operands.failed();
  if (is_described && handle_ != nullptr && handle_->transform.form == Transform::Form::kUnknown)
    declare(Use::kScratch, "its workspace", handle_->work_area, bytes(handle_->work_area_size).or_none());
  const auto grouping = purpose == Purpose::kGroupableWork ? trace::Grouping::kMember
                        : purpose == Purpose::kStartGroup  ? trace::Grouping::kStart
                        : purpose == Purpose::kEndGroup    ? trace::Grouping::kEnd
                                                           : trace::Grouping::kNone;
  Process& process = thread_.process();
  const uint32_t id = process.definitions.function(hook_);
  Payload& payload = thread_.payload.start();
  payload.numbers(id, handle_number_, grouping, is_described, stream_);
  if (is_described) payload.append(state_.operands.begin(), state_.operands.size());
  thread_.lane.append(RecordKind::kLibraryBegin, payload);

  is_scope_ = true;
  state_.open_call = &frame_;
  state_.allocations.clear();
  state_.has_live_kernels = purpose == Purpose::kCreate ||
                            (handle_ != nullptr && handle_->context_endings == process.kernels.context_endings());
}

[[gnu::hot]] Factor LibraryCall::factor(std::string_view name, uint64_t address, uint64_t size) {
  if (pointer_mode_ == PointerMode::kDevice) return declare(Use::kRead, name, address, bytes(size)), Factor::kUnknown;
  // Reading managed memory would move it, so a pointer in an unknown mode is followed only into the stack.
  uint64_t value[2] = {};
  const bool is_on_host = pointer_mode_ == PointerMode::kHost || memory_.live_stack().holds(address);
  if (!is_on_host || size == 0 || size > sizeof value || !memory_.read(address, value, size)) return Factor::kUnknown;
  return (value[0] | value[1]) == 0 ? Factor::kZero : Factor::kNotZero;
}

[[gnu::hot]] void LibraryCall::declare(Use use, std::string_view name, uint64_t address, const Extent& extent) {
  if (address == 0 || extent.width == 0) return;
  state_.operands.text(name).numbers(use, extent.certainty, address + static_cast<uint64_t>(extent.offset),
                                     extent.width, extent.rows, extent.pitch, extent.layers, extent.layer_pitch);
}

void LibraryCall::declare(Use use, std::string_view name, uint64_t address, const Shape& shape) {
  if (address == 0) return;
  shape.is_known() ? declare(use, name, address, shape.extent()) : give_up();
}

void LibraryCall::declare(Use use, std::string_view name, uint64_t address, Shape shape, Factor factor) {
  if (use == Use::kWrite) return declare(factor == Factor::kNotZero ? Use::kUpdate : use, name, address, shape);
  if (factor != Factor::kZero) declare(use, name, address, factor == Factor::kUnknown ? shape.or_none() : shape);
}

LibraryCall::KnownFunction LibraryCall::look_up(const char* name) const {
  const uint32_t unloads = unload_count.load();
  return {hook_.library_base, unloads, object_at(Lock(), reinterpret_cast<uintptr_t>(hook_.real)).symbol(name)};
}

}  // namespace cuvet::interposer
