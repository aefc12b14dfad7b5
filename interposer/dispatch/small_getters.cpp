#include "interposer/dispatch/small_getters.h"

#include <algorithm>
#include <array>
#include <utility>

#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

enum class Passed : uint8_t { kAbsent, kInt, kWord, kStream, kIntPointer, kWordPointer };
using GetterShape = std::array<Passed, kSmallGetterArguments>;
using GetterFunction = uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

// The lists of argument types that have code of their own. Beside each is the most frequent function that has it.
constexpr GetterShape kShapes[] = {
    {Passed::kIntPointer},                                             // cuCtxGetDevice
    {Passed::kIntPointer, Passed::kWord},                              // cuCtxGetDevice_v2
    {Passed::kInt, Passed::kIntPointer, Passed::kIntPointer},          // cuDevicePrimaryCtxGetState
    {Passed::kWordPointer},                                            // cuCtxGetCurrent
    {Passed::kIntPointer, Passed::kInt, Passed::kInt},                 // cuDeviceGetAttribute
    {Passed::kIntPointer, Passed::kInt, Passed::kWord},                // cuFuncGetAttribute
    {Passed::kIntPointer, Passed::kInt, Passed::kWord, Passed::kInt},  // cuKernelGetAttribute
    {Passed::kStream, Passed::kIntPointer},                            // cuStreamIsCapturing
    // cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    {Passed::kIntPointer, Passed::kWord, Passed::kInt, Passed::kWord, Passed::kInt},
};
constexpr uint32_t kPerShape = kSmallGetterCount / std::size(kShapes);

struct alignas(32) SmallGetter {
  GetterFunction real;
  const Hook* hook;
  uint32_t function;
  std::atomic<const ProcessWriter*> open_for;
};

SmallGetter small_getters[kSmallGetterCount];

// Reads the value of one argument. It returns false for a pointer outside the live stack, which would have to be
// checked first.
template <Passed kPassed>
[[gnu::always_inline]] inline bool read_value(AddressRange live_stack, uint64_t argument, uint64_t& value) {
  if (kPassed == Passed::kInt) value = static_cast<uint32_t>(argument);
  if (kPassed == Passed::kWord || kPassed == Passed::kStream) value = argument;
  if (kPassed != Passed::kIntPointer && kPassed != Passed::kWordPointer) return true;
  if (argument < live_stack.begin || argument >= live_stack.end) [[unlikely]]
    return false;
  std::conditional_t<kPassed == Passed::kIntPointer, uint32_t, uint64_t> pointee = 0;
  __builtin_memcpy(&pointee, reinterpret_cast<const void*>(argument), sizeof pointee);
  value = pointee;
  return true;
}

template <uint32_t kIndex>
[[gnu::aligned(kCacheLineSize)]] uint64_t call_small_getter(uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                                                            uint64_t e) {
  constexpr GetterShape kShape = kShapes[kIndex / kPerShape];
  constexpr size_t kCount = kSmallGetterArguments - std::ranges::count(kShape, Passed::kAbsent);
  const SmallGetter& getter = small_getters[kIndex];
  Thread* const thread = this_thread;
  if (thread == nullptr || !thread->is_of_this_process() || !thread->is_idle() ||
      getter.open_for.load(std::memory_order_acquire) != thread->owner || own_stack_pointer() < thread->stack.begin ||
      (kShape[0] == Passed::kStream && !thread->process().driver.is_live_stream(a))) [[unlikely]] {
    return reinterpret_cast<GetterFunction>(thunk_of(*getter.hook))(a, b, c, d, e);
  }
  {
    // A signal handler that wrote to this lane meanwhile could unmap the chunk.
    const Busy busy(*thread);
    thread->lane.set_getter_in_flight(getter.function);
    thread->driver_log.clear();
    thread->in_call = getter.hook;
  }
  const uint64_t result = getter.real(a, b, c, d, e);
  if (!thread->is_of_this_process()) [[unlikely]]
    return result;

  if (static_cast<int>(result) == CUDA_SUCCESS) [[likely]] {
    const Busy busy(*thread);
    const AddressRange stack{own_stack_pointer(), thread->stack.end};
    uint64_t values[kSmallGetterArguments] = {};
    const bool is_repeat = read_value<kShape[0]>(stack, a, values[0]) && read_value<kShape[1]>(stack, b, values[1]) &&
                           read_value<kShape[2]>(stack, c, values[2]) && read_value<kShape[3]>(stack, d, values[3]) &&
                           read_value<kShape[4]>(stack, e, values[4]) &&
                           thread->getters.repeat(thread->lane, getter.function, thread->getter_salt, {values, kCount});
    if (is_repeat) [[likely]] {
      thread->lane.set_getter_in_flight(0);
      thread->in_call = nullptr;
      return result;
    }
  }
  return cuvet_record_getter(a, kCount > 1 ? b : 0, kCount > 2 ? c : 0, kCount > 3 ? d : 0, kCount > 4 ? e : 0, result);
}

constexpr auto kEntries = []<uint32_t... kIndex>(std::integer_sequence<uint32_t, kIndex...>) {
  return std::array<GetterFunction, kSmallGetterCount>{call_small_getter<kIndex>...};
}(std::make_integer_sequence<uint32_t, kSmallGetterCount>());

// For a function that cannot be a small getter, every argument of the result is kAbsent.
GetterShape shape_of(const trace::FunctionSpec& function) {
  const bool is_getter =
      function.call_class == trace::CallClass::kGetter || function.call_class == trace::CallClass::kProbe;
  if (!is_getter || function.library != trace::Library::kDriver || function.parameters.size() > kSmallGetterArguments ||
      function.fields.size() != function.parameters.size())
    return {};
  GetterShape shape{};
  for (size_t i = 0; i < function.fields.size(); ++i) {
    const trace::FieldSpec& field = function.fields[i];
    const bool is_pointer = field.source == trace::Source::kPointee;
    if ((!is_pointer && field.source != trace::Source::kValue) || function.parameters[i].is_float) return {};
    if (field.size != 4 && field.size != 8) return {};
    if (is_pointer) shape[i] = field.size == 4 ? Passed::kIntPointer : Passed::kWordPointer;
    if (!is_pointer) shape[i] = field.size == 4 ? Passed::kInt : Passed::kWord;
    if (i == function.stream_field) shape[i] = Passed::kStream;
  }
  return shape;
}

}  // namespace

void bind_small_getter(const Lock&, Hook& hook) {
  const auto shape = static_cast<uint32_t>(std::ranges::find(kShapes, shape_of(*hook.function)) - kShapes);
  for (uint32_t index = shape * kPerShape; shape < std::size(kShapes) && index < (shape + 1) * kPerShape; ++index) {
    SmallGetter& getter = small_getters[index];
    if (getter.hook != nullptr) continue;
    getter.real = reinterpret_cast<GetterFunction>(const_cast<void*>(hook.real));
    getter.hook = &hook;
    getter.function = hook.number + 1;
    hook.small_getter = index;
    return;
  }
}

void open_small_getter(const Hook& hook, const ProcessWriter* process) {
  if (hook.small_getter == kSmallGetterCount) return;
  // Every thread reads this cache line, so it is written only when the value changes.
  std::atomic<const ProcessWriter*>& open_for = small_getters[hook.small_getter].open_for;
  if (open_for.load(std::memory_order_relaxed) != process) open_for.store(process, std::memory_order_release);
}

const void* small_getter_entry(const Hook& hook) {
  return hook.small_getter < kSmallGetterCount ? reinterpret_cast<const void*>(kEntries[hook.small_getter]) : nullptr;
}

bool is_small_getter_entry(const void* address) {
  return std::ranges::find(kEntries, reinterpret_cast<GetterFunction>(const_cast<void*>(address))) != kEntries.end();
}

}  // namespace cuvet::interposer
