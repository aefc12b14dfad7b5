#include "interposer/features/digests/hashed_call.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <utility>

#include "interposer/features/state.h"
#include "trace/digests.h"

namespace cuvet::interposer {
namespace {

using trace::CallClass;
using trace::Role;

// A kernel may wait for one that the program has yet to launch, so every wait has a limit.
constexpr uint64_t kPatience = 8'000'000'000;
constexpr unsigned kMaxHalvings = 6;
constexpr uint64_t kSpinNanoseconds = 20'000'000;

// One thread at a time hashes. The mutex `turn` guards all the members after `owner`.
constinit struct {
  pthread_mutex_t turn;
  // A forked child finds its parent's process here, and hashes nothing. It cannot use CUDA anyway.
  std::atomic<const Process*> owner;
  Table<Hasher> hashers;  // by driver and context id
  // An event behind work that a wait gave up on. Nothing is hashed until that work is done.
  CUevent unfinished;
  unsigned timeouts;
  Vector<uint64_t> graph_pointers;  // given to any kernel that went into a graph
  Table<bool> is_graph_pointer;
  Vector<AddressRange> off_limits;  // memory that the driver reports as valid, but that may not be safe to read
  Vector<uint64_t> shared_handles;
  Vector<Buffer> buffers;
  Vector<uint32_t> before;
  Vector<uint32_t> after;
} state{};

bool is_launch(const Call& call) {
  return call.function.call_class == CallClass::kLaunch || call.function.call_class == CallClass::kLaunchGraph;
}

bool is_transfer(const Call& call) {
  return call.function.call_class == CallClass::kCopy || call.function.call_class == CallClass::kMemset;
}

// Whether the call must not run while another thread hashes: it changes or frees memory, or begins a capture.
bool needs_turn(const Call& call) {
  switch (call.function.call_class) {
    case CallClass::kCreate: return call.function.variant == trace::Variant::kIpc;
    case CallClass::kDestroy: return call.type(Role::kTarget) != "CUevent";
    case CallClass::kAllocate:
    case CallClass::kFree:
    case CallClass::kPrimaryContext:
    case CallClass::kSetAccess:
    case CallClass::kBeginCapture:
    case CallClass::kAddNode:
    case CallClass::kSetNode: return true;
    default: return is_launch(call) || is_transfer(call);
  }
}

bool take_turn(const Process* process) {
  const Process* owner = nullptr;
  if (!state.owner.compare_exchange_strong(owner, process) && owner != process) return false;
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  // The thread that has the turn may wait twice, so this waits longer than that.
  deadline.tv_sec += static_cast<time_t>(3 * kPatience / 1'000'000'000);
  return pthread_mutex_timedlock(&state.turn, &deadline) == 0;
}

// Calls `use` with the offset and the value of each word of the arguments that might be an address.
template <class Use>
void for_each_pointer(Call& call, Use use) {
  const std::span<const uint8_t> bytes = call.thread.kernels.arguments.view();
  for (size_t offset = 0; offset + 8 <= bytes.size(); offset += 8) {
    const uint64_t word = load_word(&bytes[offset]);
    if (word >> 32 != 0 && word >> 56 == 0) use(offset, word);
  }
}

void remember_graph_pointers(Call& call) {
  for_each_pointer(call, [&](size_t, uint64_t word) {
    if (state.is_graph_pointer.find(word) == nullptr && call.hook.driver->knows_address(word) &&
        state.is_graph_pointer.set(word, true))
      state.graph_pointers.push(word);
  });
}

// Notes memory that must not be hashed. A graph's own allocations are mapped only while it runs, and other processes
// can change multicast and imported memory.
void note_off_limits(Call& call) {
  const CallClass call_class = call.function.call_class;
  const trace::Variant variant = call.function.variant;
  if (call_class == CallClass::kCreate) state.shared_handles.push(call.value(Role::kTarget));
  if (call_class == CallClass::kAllocate) {
    const Vector<uint64_t>& shared = state.shared_handles;
    if ((variant == trace::Variant::kPool && call.thread.process().captures.any()) ||
        (variant == trace::Variant::kMapping && std::ranges::find(shared, call.value(Role::kFrom)) != shared.end()))
      state.off_limits.push({call.value(Role::kTarget), call.value(Role::kTarget) + call.value(Role::kSize)});
  }
  if (call_class != CallClass::kAddNode || call.function.field(Role::kParameters) == nullptr) return;
  const uint64_t parameters = call.argument(call.function.field(Role::kParameters)->argument);
  CUgraphNodeParams node{};
  if (call.type(Role::kParameters) == "CUgraphNodeParams") call.memory.read(parameters, &node, sizeof node);
  if (std::string_view(call.function.name) == "cuGraphAddMemAllocNode" &&
      call.memory.read(parameters, &node.alloc, sizeof(CUDA_MEM_ALLOC_NODE_PARAMS)))
    node.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  if (node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
    state.off_limits.push({node.alloc.dptr, node.alloc.dptr + node.alloc.bytesize});
}

// Turns the pointers in `buffers` into buffers. Each ends where the next begins, so no byte is hashed twice.
void locate_buffers(const Hasher& hasher) {
  const std::span<Buffer> all(state.buffers.begin(), state.buffers.size());
  std::ranges::sort(all, {}, [](const Buffer& buffer) { return std::pair(buffer.address, buffer.place); });
  state.buffers.clear();
  for (size_t i = 0, next = 0; i < all.size(); i = next) {
    const Buffer pointer = all[i];
    while (next < all.size() && all[next].address == pointer.address) ++next;
    uint64_t limit = next < all.size() ? all[next].address : UINT64_MAX;
    for (const AddressRange& range : state.off_limits) {
      if (range.end > pointer.address) limit = std::min(limit, std::max(range.begin, pointer.address));
    }
    Buffer buffer = hasher.locate(pointer.address, limit);
    buffer.place = pointer.place;
    if (buffer.size != 0) state.buffers.push(buffer);
  }
}

}  // namespace

HashedCall::HashedCall(Call& call) : call_(call) {
  const KeepErrno keep;
  if (call.hook.driver == nullptr || call.thread.in_call != nullptr || !needs_turn(call)) return;
  has_turn_ = take_turn(&call.thread.process());
  if (!has_turn_) return;
  const CallClass call_class = call.function.call_class;
  if (call_class == CallClass::kPrimaryContext
          ? call.function.variant != trace::Variant::kRetain
          : call_class == CallClass::kDestroy && call.type(Role::kTarget) == "CUcontext")
    state.unfinished = nullptr;

  const bool is_capturing = call.thread.process().captures.any();
  if (call_class == CallClass::kAddNode || call_class == CallClass::kSetNode ||
      (is_capturing && call_class == CallClass::kLaunch))
    remember_graph_pointers(call);
  if (is_capturing || (!is_launch(call) && !is_transfer(call))) return;
  if (state.unfinished != nullptr &&
      CUVET_DRIVER(*call_.hook.driver, cuEventQuery)(state.unfinished) == CUDA_ERROR_NOT_READY)
    return;
  state.unfinished = nullptr;
  may_wait_ = true;
  stream_ = reinterpret_cast<CUstream>(stream_of(call));
  if (is_launch(call) && enter_context()) before_launch(), leave_context();
}

HashedCall::~HashedCall() {
  call_.thread.kernels.arguments.clear();
  if (has_turn_) pthread_mutex_unlock(&state.turn);
}

void HashedCall::finish(int result) {
  const KeepErrno keep;
  if (!has_turn_ || result != CUDA_SUCCESS || !call_.thread.is_of_this_process()) return;
  note_off_limits(call_);
  if (may_wait_ && state.unfinished == nullptr && enter_context()) {
    if (wait()) is_launch(call_) ? after_launch() : after_copy();
    leave_context();
  }
  if (is_hashed_) call_.thread.remark(trace::RemarkKind::kHashed, 1);
}

// The stream's context need not be the current one.
bool HashedCall::enter_context() {
  const Driver& driver = *call_.hook.driver;
  CUcontext context = nullptr;
  unsigned long long id = 0;
  if (CUVET_DRIVER(driver, cuStreamGetCtx)(stream_, &context) != CUDA_SUCCESS ||
      CUVET_DRIVER(driver, cuCtxGetId)(context, &id) != CUDA_SUCCESS ||
      CUVET_DRIVER(driver, cuCtxPushCurrent)(context) != CUDA_SUCCESS)
    return false;
  const uint64_t key = mix(reinterpret_cast<uintptr_t>(&driver), id);
  if (state.hashers.find(key) == nullptr) {
    Hasher started{};
    started.start(driver);
    if (!state.hashers.set(key, started)) return leave_context(), false;
  }
  hasher_ = state.hashers.find(key);
  return (hasher_ != nullptr && hasher_->is_ready()) || (leave_context(), false);
}

void HashedCall::leave_context() {
  CUcontext popped = nullptr;
  CUVET_DRIVER(*call_.hook.driver, cuCtxPopCurrent)(&popped);
}

bool HashedCall::wait() {
  Clock& clock = call_.thread.process().clock;
  const uint64_t start = clock.now();
  CUresult result = CUDA_SUCCESS;
  while ((result = CUVET_DRIVER(*call_.hook.driver, cuStreamQuery)(stream_)) == CUDA_ERROR_NOT_READY) {
    const uint64_t waited = clock.now() - start;
    if (waited > kPatience >> std::min(state.timeouts, kMaxHalvings)) {
      ++state.timeouts;
      if (CUVET_DRIVER(*call_.hook.driver, cuEventRecord)(hasher_->event(), stream_) == CUDA_SUCCESS)
        state.unfinished = hasher_->event();
      return false;
    }
    waited < kSpinNanoseconds ? sched_yield() : usleep(200);
  }
  return result == CUDA_SUCCESS;
}

void HashedCall::before_launch() {
  if (!wait()) return;
  state.buffers.clear();
  if (call_.function.call_class == CallClass::kLaunch) {
    for_each_pointer(call_, [](size_t offset, uint64_t word) { state.buffers.push({offset, word}); });
  } else {
    for (const uint64_t pointer : state.graph_pointers) state.buffers.push({state.buffers.size(), pointer});
  }
  locate_buffers(*hasher_);
  has_inputs_ = hasher_->hash(state.buffers.view(), state.before);
}

void HashedCall::after_launch() {
  if (has_inputs_ && hasher_->hash(state.buffers.view(), state.after)) write(true);
}

// Hashes the device's side of a plain copy to or from the host. Unlike a kernel, such a copy says exactly which bytes
// it touches.
void HashedCall::after_copy() {
  if (call_.function.call_class != CallClass::kCopy || call_.function.variant != trace::Variant::kNone) return;
  const uint64_t size = call_.value(Role::kSize);
  const auto on_device = [&](Role role) {
    const uint64_t address = call_.value(role);
    const Buffer buffer = address == 0 ? Buffer{} : hasher_->locate(address, address + size);
    return buffer.size == size && buffer.flags == 0 ? buffer : Buffer{};
  };
  const Buffer target = on_device(Role::kWrites);
  const Buffer source = on_device(Role::kReads);
  if ((target.size != 0) == (source.size != 0)) return;
  state.buffers.clear();
  state.buffers.push(target.size != 0 ? target : source);
  if (hasher_->hash(state.buffers.view(), state.before)) write(false);
}

void HashedCall::write(bool has_two_sides) {
  size_t first = 0;
  for (Buffer buffer : state.buffers) {
    const size_t pages = trace::page_count(buffer.address, buffer.size);
    size_t changed = 0;
    for (size_t page = 0; page < pages && has_two_sides; ++page) {
      state.after[first + page] ^= state.before[first + page];
      if (state.after[first + page] != 0) changed = page + 1;
    }
    const bool is_start_new = !has_two_sides || state.after[first] != 0 || (buffer.flags & trace::kHostCanWrite) != 0;
    if (is_start_new && hasher_->starts_with_addresses(buffer)) buffer.flags |= trace::kHoldsAddresses;
    Payload& payload = call_.thread.payload.start().number(buffer.place).number(buffer.address).number(buffer.size);
    payload.number(buffer.flags).bytes(&state.before[first], pages * sizeof(uint32_t));
    payload.bytes(changed == 0 ? nullptr : &state.after[first], changed * sizeof(uint32_t));
    call_.thread.lane.append(trace::RecordKind::kDigests, payload);
    first += pages;
  }
  is_hashed_ = true;
}

}  // namespace cuvet::interposer
