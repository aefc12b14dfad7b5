// A call of cuBLAS, NCCL or another library of trace/libraries.txt, as that table's entries see it. The call becomes a
// scope around the driver calls that it makes, and declares what their work reads and writes.
#pragma once

#include <algorithm>

#include "interposer/features/libraries/handles.h"
#include "interposer/features/state.h"
#include "trace/library_api.h"

namespace cuvet::interposer {

using Use = trace::OperandUse;

// What alpha or beta is. Its value is unknown if it lies on the device.
enum class Factor : uint8_t { kZero, kNotZero, kUnknown };

// A string as a template's argument, so that each name has a cache of its own.
template <size_t kSize>
struct SymbolName {
  char text[kSize]{};
  constexpr SymbolName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }  // NOLINT(*-explicit-*)
};

class LibraryCall {
 public:
  LibraryCall(Thread& thread, const Hook& hook, const Frame& frame);

  // Makes the call, records it, and returns its result.
  uint64_t run();

  [[nodiscard]] const trace::LibraryFunction& function() const { return *hook_.library_function; }
  [[nodiscard]] uint64_t element_size() const { return function().element_size; }
  [[nodiscard]] uint64_t real_size() const { return function().real_size; }

  // The arguments, by their place among those that are not floating-point numbers.
  [[nodiscard]] uint64_t pointer(size_t index) const { return frame_.integer_argument(index); }
  [[nodiscard]] int64_t int64(size_t index) const { return static_cast<int64_t>(pointer(index)); }
  [[nodiscard]] int int32(size_t index) const { return static_cast<int>(pointer(index)); }
  [[nodiscard]] int int8(size_t index) const { return static_cast<unsigned char>(pointer(index)); }
  [[nodiscard]] int64_t integer(size_t index) const {
    return function().has_wide_integers ? int64(index) : int32(index);
  }

  // Null if the handle was made where the recorder could not see it.
  [[nodiscard]] LibraryHandle* handle() const { return handle_; }
  // The value by which the library knows the handle.
  [[nodiscard]] uint64_t handle_value() const { return handle_value_; }
  HostMemory& memory() { return memory_; }
  [[nodiscard]] std::span<const LibraryState::Allocation> allocations() const { return state_.allocations.view(); }

  void set_work_area(uint64_t address, int64_t size);
  void set_pointer_mode(int mode);

  void runs_on(uint64_t stream) { stream_ = stream, has_stream_ = true; }
  // Overrides the handle's.
  void use_pointer_mode(PointerMode mode) { pointer_mode_ = mode; }
  [[nodiscard]] Shape if_on_device(const Shape& shape) const {
    return pointer_mode_ == PointerMode::kDevice ? shape : nothing();
  }
  // One that lies on the device is also declared as read.
  Factor factor(std::string_view name, uint64_t address, uint64_t size);

  // An operand at the address 0 is an optional one that was left out.
  void declare(Use use, std::string_view name, uint64_t address, const Extent& extent);
  void declare(Use use, std::string_view name, uint64_t address, const Shape& shape);
  // The factor of an input says whether it is read. That of an output says whether it is read first.
  void declare(Use use, std::string_view name, uint64_t address, Shape shape, Factor factor);
  template <class... Factors>
  void declare(Use use, std::string_view name, uint64_t address, const Triangle& triangle, Factors... factor) {
    declare(use, name, address, triangle.square, factor...);
    declare(use, name, address, triangle.sure_part, factor...);
  }
  // Says that the operands cannot be worked out. The call's kernels are then checked like any others.
  void give_up() { is_described_ = false; }

  // Calls a function of the same library that only answers a question. It returns false if the function is missing or
  // fails.
  template <SymbolName kName, class... Arguments>
  bool ask(Arguments... arguments) {
    static thread_local KnownFunction known;
    if (known.library != hook_.library_base || known.unloads != unload_count.load(std::memory_order_relaxed))
        [[unlikely]]
      known = look_up(kName.text);
    state_.is_asking = true;
    const bool has_answer =
        known.address != nullptr && reinterpret_cast<int (*)(Arguments...)>(known.address)(arguments...) == 0;
    state_.is_asking = false;
    return has_answer;
  }

 private:
  struct KnownFunction {
    uintptr_t library;
    uint32_t unloads;
    void* address;
  };

  [[gnu::cold]] KnownFunction look_up(const char* name) const;
  void find_handle(uint64_t value);
  void add_handle(uint64_t number);
  void before();
  void after(bool has_succeeded);
  void begin_scope();
  void note_creation();
  void note_stream();
  void record_handle_call();

  Thread& thread_;
  LibraryState& state_;
  const Hook& hook_;
  const Frame& frame_;
  HostMemory memory_;
  uint64_t handle_value_ = 0;
  uint64_t handle_key_ = 0;
  uint64_t handle_number_ = 0;
  LibraryHandle* handle_ = nullptr;
  PointerMode pointer_mode_ = PointerMode::kUnknown;
  uint64_t stream_ = 0;
  bool has_stream_ = false;
  bool is_described_ = true;
  bool is_scope_ = false;
};

}  // namespace cuvet::interposer
