#include "interposer/features/host_uses.h"

#include <sys/uio.h>

#include <optional>
#include <utility>

#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

using trace::CallClass;
using trace::HostAccessKind;
using trace::Role;
using trace::Variant;

// A checksum covers a small source whole, and of a larger one this many evenly spread windows.
constexpr size_t kWindows = 32;
constexpr size_t kWindowSize = 64;

// Gives 0 if the bytes cannot be read. A program can unmap registered memory without telling the driver, so that is
// read through the kernel, which returns an error where a load would crash. Other pinned memory stays mapped, but the
// program may have protected it, or it may have gone with a context that was not seen being made.
uint64_t checksum_of(AddressRange bytes, Variant memory, pid_t pid) {
  const size_t size = bytes.end - bytes.begin;
  uint8_t sample[kWindows * kWindowSize];
  iovec windows[kWindows] = {{reinterpret_cast<void*>(bytes.begin), size}};
  const size_t count = size <= sizeof sample ? 1 : kWindows;
  for (size_t i = 0; i < count && count > 1; ++i)
    windows[i] = {reinterpret_cast<void*>(bytes.begin + (size - kWindowSize) * i / (count - 1)), kWindowSize};
  const iovec whole{sample, std::min(size, sizeof sample)};
  if (memory == Variant::kRegistered) {
    if (process_vm_readv(pid, &whole, 1, windows, count, 0) != static_cast<ssize_t>(whole.iov_len)) return 0;
  } else {
    HostMemory host({}, 0);
    for (size_t i = 0; i < count; ++i) {
      if (!host.read(reinterpret_cast<uintptr_t>(windows[i].iov_base), sample + i * kWindowSize, windows[i].iov_len))
        return 0;
    }
  }
  return hash_bytes(sample, whole.iov_len) | 1;
}

// The record has a time of its own and leaves the lane's as it is, so a reader that skips it loses nothing.
void write_host_access(Thread& thread, HostAccessKind kind, AddressRange bytes, uint32_t stack, uint64_t submitted) {
  thread.payload.start().number(thread.process().clock.now()).number(stack).number(static_cast<uint64_t>(kind));
  thread.payload.number(bytes.begin).number(bytes.end - bytes.begin).number(submitted);
  thread.lane.append(trace::RecordKind::kHostAccess, thread.payload);
}

void note_host_access(AddressRange bytes, bool is_write, const ucontext_t& where) {
  // The driver and the recorder touch the memory too.
  if (this_thread != nullptr && !this_thread->is_idle()) return;
  if_recording([&](Thread& thread) {
    const uint32_t stack = stack_id_at(where, thread, thread.stacks, thread.process().stacks);
    write_host_access(thread, is_write ? HostAccessKind::kWrite : HostAccessKind::kRead, bytes, stack, 0);
  });
}

// Registered memory shares its first and last page with anything at all, such as a lock or the allocator's own data.
AddressRange pages_to_protect(AddressRange bytes, const PinnedBlock& block) {
  const auto down = [](uintptr_t address) { return address & ~(kPageSize - 1); };
  const AddressRange pages{down(bytes.begin), down(bytes.end + kPageSize - 1)};
  if (block.kind != Variant::kRegistered) return pages;
  return {std::max(pages.begin, down(block.range.begin + kPageSize - 1)), std::min(pages.end, down(block.range.end))};
}

struct CopyEnds {
  uintptr_t source;
  uintptr_t target;
  size_t size;
};

// Of a copy with gaps between its rows, only the first row is followed.
template <class Copy>
CopyEnds ends_of_struct(Call& call) {
  Copy copy{};
  if (!call.memory.read(call.argument(call.function.field(Role::kParameters)->argument), &copy, sizeof copy)) return {};
  if constexpr (requires { copy.Depth; }) {
    if (copy.srcZ != 0 || copy.dstZ != 0 || copy.Depth == 0) return {};
  }
  const auto start = [](CUmemorytype type, const void* host, CUdeviceptr device, size_t offset) -> uintptr_t {
    if (type == CU_MEMORYTYPE_ARRAY) return 0;
    return (type == CU_MEMORYTYPE_HOST ? reinterpret_cast<uintptr_t>(host) : device) + offset;
  };
  const size_t host_pitch = copy.dstMemoryType == CU_MEMORYTYPE_HOST ? copy.dstPitch : copy.srcPitch;
  return {start(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcY * copy.srcPitch + copy.srcXInBytes),
          start(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstY * copy.dstPitch + copy.dstXInBytes),
          copy.WidthInBytes * (host_pitch == copy.WidthInBytes ? copy.Height : std::min<size_t>(copy.Height, 1))};
}

// A batch is left out, since its attributes can allow the program to reuse a source at once.
CopyEnds ends_of_copy(Call& call) {
  const std::string_view type = call.type(Role::kParameters);
  if (type == "CUDA_MEMCPY2D") return ends_of_struct<CUDA_MEMCPY2D>(call);
  if (type == "CUDA_MEMCPY3D") return ends_of_struct<CUDA_MEMCPY3D>(call);
  if (!type.empty() || call.function.variant != Variant::kNone) return {};
  return {call.value(Role::kReads), call.value(Role::kWrites), call.value(Role::kSize)};
}

uint64_t key_of_host_function(uint64_t token) { return mix(0, token); }

}  // namespace

// Holds the mutex while it lives. It is false in a signal handler that has interrupted its own thread's turn. That
// handler's call might free a block unseen, so nothing is read or protected from then on.
class HostUses::Turn {
 public:
  explicit Turn(HostUses& uses) : uses_(uses), is_outermost_(!std::exchange(is_inside_, true)) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    is_outermost_ ? void(pthread_mutex_lock(&uses.mutex_)) : uses.has_given_up_.store(true);
  }
  ~Turn() {
    if (!is_outermost_) return;
    pthread_mutex_unlock(&uses_.mutex_);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    is_inside_ = false;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  explicit operator bool() const { return is_outermost_; }

 private:
  static inline thread_local bool is_inside_;
  KeepErrno keep_;
  HostUses& uses_;
  bool is_outermost_;
};

// These calls wait for the device, and may release memory.
void HostUses::before(Call& call) {
  if (!has_blocks_.load(std::memory_order_relaxed)) return;
  const CallClass call_class = call.function.call_class;
  const bool frees = call_class == CallClass::kFree && call.function.stream_field == trace::kNoArgument;
  const bool may_end_context =
      (call_class == CallClass::kPrimaryContext && call.function.variant != Variant::kRetain) ||
      (call_class == CallClass::kDestroy && call.type(Role::kTarget) == "CUcontext");
  const bool unloads = call_class == CallClass::kDestroy &&
                       (call.type(Role::kTarget) == "CUmodule" || call.type(Role::kTarget) == "CUlibrary");
  if (!frees && !may_end_context && !unloads) return;
  const Turn turn(*this);
  if (!turn) return;
  finish(call.thread, taken_);
  if (frees) blocks_.remove({call.value(Role::kTarget), call.value(Role::kTarget) + 1});
}

void HostUses::forget_blocks_of(uint64_t context) {
  const Turn turn(*this);
  if (!turn) return;
  blocks_.remove_those_of(context);
  // Another thread may have submitted work since before(), and its memory must not be read any more.
  for (Use& use : uses_) use.checksum = 0;
}

void HostUses::after_success(Call& call) {
  const CallClass call_class = call.function.call_class;
  if (call.hook.driver == nullptr) return;
  const bool is_wanted = has_uses_.load(std::memory_order_relaxed) || call_class == CallClass::kAllocate ||
                         call_class == CallClass::kCreate ||
                         (has_blocks_.load(std::memory_order_relaxed) &&
                          (call_class == CallClass::kCopy || (call_class == CallClass::kLaunch && watch_ != nullptr)));
  if (!is_wanted) return;
  const Turn turn(*this);
  if (!turn) return;
  const bool has_stream = call.function.stream_field != trace::kNoArgument;
  switch (call_class) {
    case CallClass::kAllocate: note_allocation(call); break;
    case CallClass::kCopy: note_copy(call); break;
    case CallClass::kLaunch: note_launch(call); break;
    case CallClass::kCreate:
      if (call.type(Role::kTarget) == "CUstream")
        (void)is_blocking_.set(call.value(Role::kTarget), (call.value(Role::kFlags) & CU_STREAM_NON_BLOCKING) == 0);
      break;
    case CallClass::kRecordEvent:
      follow(call.thread, {call.value(Role::kTarget), 0, has_stream ? stream_used_by(call).after : taken_});
      break;
    case CallClass::kWaitEvent:
      if (has_stream) {
        Followers::Follower stream = stream_used_by(call);
        stream.after |= followers_.of(call.value(Role::kTarget));
        follow(call.thread, stream);
      }
      break;
    case CallClass::kQuery:
    case CallClass::kSynchronize:
      finish(call.thread, has_stream                              ? stream_used_by(call).after
                          : call.type(Role::kTarget) == "CUevent" ? followers_.of(call.value(Role::kTarget))
                                                                  : taken_);
      break;
    case CallClass::kImplicitWait: finish(call.thread, taken_); break;
    // The program may learn through memory that the stream has come this far.
    case CallClass::kSignal:
    case CallClass::kWaitUnseen: finish(call.thread, stream_used_by(call).after); break;
    default: break;
  }
  if (watch_ != nullptr) watch_->close_opened_pages();
}

void HostUses::host_function_submitted(Call& call, uint64_t token) {
  if (!has_uses_) return;
  if (const Turn turn(*this); turn) follow(call.thread, {key_of_host_function(token), 0, stream_used_by(call).after});
}

void HostUses::host_function_starts(Thread& thread, uint64_t token) {
  if (!has_uses_) return;
  if (const Turn turn(*this); turn) finish(thread, followers_.of(key_of_host_function(token)));
}

Followers::Follower HostUses::stream_used_by(Call& call) const {
  const uint64_t handle = stream_of(call);
  const uint64_t legacy = mix(call.thread.context, 0);
  Followers::Follower stream{handle, legacy};
  if (handle == reinterpret_cast<uint64_t>(CU_STREAM_PER_THREAD)) {
    stream.key = mix(call.thread.context, call.thread.serial);
  } else if (handle <= reinterpret_cast<uint64_t>(CU_STREAM_LEGACY)) {
    stream.key = legacy;
  } else if (const bool* is_blocking = is_blocking_.find(handle); is_blocking != nullptr && !*is_blocking) {
    stream.legacy = 0;
  }
  stream.after = followers_.of_stream(stream.key, stream.legacy);
  return stream;
}

void HostUses::follow(Thread& thread, const Followers::Follower& follower) {
  if (!followers_.set(follower)) finish(thread, follower.after);
}

void HostUses::note_allocation(Call& call) {
  const Variant kind = call.function.variant;
  const uintptr_t address = call.value(Role::kTarget);
  const bool is_managed = kind == Variant::kManaged && call.function.field(Role::kFrom) == nullptr;
  // Reading managed memory would move it to the host, so it gets no checksums.
  if (kind != Variant::kPinned && kind != Variant::kRegistered && (!is_managed || watch_ == nullptr)) return;
  // Reading a device's registers can have effects, and read-only pages or a stack must keep their protection.
  constexpr uint64_t kSpecial = CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY;
  if (kind == Variant::kRegistered && ((call.argument(2) & kSpecial) != 0 || call.thread.stack.holds(address))) return;
  blocks_.add({{address, address + call.value(Role::kSize)}, kind, call.thread.context});
  has_blocks_ = true;
}

void HostUses::note_copy(Call& call) {
  const auto is_named_host = [&](Role role) {
    const trace::FieldSpec* field = call.function.field(role);
    return field != nullptr && std::string_view(field->name).ends_with("Host");
  };
  const CopyEnds ends = ends_of_copy(call);
  const PinnedBlock* source = blocks_.find(ends.source);
  const PinnedBlock* target = blocks_.find(ends.target);
  const bool is_async = call.function.stream_field != trace::kNoArgument;
  const bool to_pageable = target == nullptr && is_named_host(Role::kWrites);
  const bool waits =
      is_async ? to_pageable : source != nullptr || target != nullptr || to_pageable || is_named_host(Role::kReads);
  if (waits) return finish(call.thread, stream_used_by(call).after);
  // The blocks stay where they are while uses are added.
  if (source != nullptr) add(call, {ends.source, ends.source + ends.size}, *source, false);
  if (target != nullptr && watch_ != nullptr) add(call, {ends.target, ends.target + ends.size}, *target, true);
}

// What a kernel does with an address is worked out later, so the rest of the block is watched.
void HostUses::note_launch(Call& call) {
  if (watch_ == nullptr) return;
  const std::span<const uint8_t> arguments = call.thread.kernels.arguments.view();
  for (size_t offset = 0; offset + 8 <= arguments.size(); offset += 8) {
    const uint64_t word = load_word(&arguments[offset]);
    if (const PinnedBlock* block = blocks_.find(word)) add(call, {word, block->range.end}, *block, true);
  }
}

void HostUses::add(Call& call, AddressRange bytes, const PinnedBlock& block, bool writes) {
  Process& process = call.thread.process();
  const bool is_inside = bytes.begin < bytes.end && bytes.end <= block.range.end;
  if (!is_inside || has_given_up_ || process.captures.any()) return;
  Use use{bytes, block.kind, writes, call.time, 0};
  const size_t slot = slot_for(call.thread, use);
  if (watch_ == nullptr) {
    use.checksum = checksum_of(bytes, block.kind, process.pid);
  } else {
    const Guard guard{bytes, pages_to_protect(bytes, block), writes, block.kind == Variant::kManaged};
    const char* problem = watch_->guard(slot, guard, note_host_access);
    if (problem != nullptr && std::exchange(last_problem_, problem) != problem)
      process.definitions.gap(Lock(), trace::GapKind::kHostNotWatched, problem);
  }
  uses_[slot] = use;
  taken_[slot] = true;
  has_uses_ = true;
  Followers::Follower stream = stream_used_by(call);
  stream.after[slot] = true;
  follow(call.thread, stream);
}

// A loop that gives the same memory to one kernel after another keeps its slot, and its pages stay protected.
size_t HostUses::slot_for(Thread& thread, const Use& use) {
  std::optional<size_t> free;
  size_t oldest = 0;
  for (size_t slot = 0; slot < kHostUseSlots; ++slot) {
    const Use& other = uses_[slot];
    if (!taken_[slot]) {
      if (watch_ == nullptr) return slot;
      free = free.value_or(slot);
    } else if (watch_ != nullptr && other.bytes.begin == use.bytes.begin && other.bytes.end == use.bytes.end &&
               other.writes == use.writes) {
      return followers_.forget(only_slot(slot)), slot;
    } else if (other.submitted < uses_[oldest].submitted) {
      oldest = slot;
    }
  }
  if (!free) finish(thread, only_slot(oldest));
  return free.value_or(oldest);
}

void HostUses::finish(Thread& thread, Slots done) {
  if (done.none()) return;
  followers_.forget(done);
  taken_ &= ~done;
  has_uses_ = taken_.any();
  for (size_t slot = 0; done.any(); done[slot++] = false) {
    if (!done[slot]) continue;
    const Use& use = uses_[slot];
    if (watch_ != nullptr) watch_->release(slot);
    const uint64_t now =
        use.checksum == 0 || has_given_up_ ? 0 : checksum_of(use.bytes, use.memory, thread.process().pid);
    if (now != 0 && now != use.checksum)
      write_host_access(thread, HostAccessKind::kChanged, use.bytes, 0, use.submitted);
  }
}

}  // namespace cuvet::interposer
