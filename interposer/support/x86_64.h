// All that the interposer knows of the processor and its calling convention. x86_64.S holds the code,
// and x86_64_vectors.h the use of vector instructions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "trace/api.h"

namespace cuvet::interposer {

inline constexpr uint32_t kFirstThunk = 4096;
inline constexpr uint32_t kThunkCount = 16384;
inline constexpr size_t kStubSize = 16;
inline constexpr size_t kPageSize = 4096;
inline constexpr size_t kCacheLineSize = 64;
inline constexpr uint64_t kLowestHighMapping = uint64_t{1} << 44;
inline constexpr uint64_t kUserAddressEnd = uint64_t{1} << 47;
inline constexpr size_t kMaxParameters = 20;
inline constexpr char kUnwinderLibrary[] = "libunwind-x86_64.so.8";
inline constexpr char kVdsoClockSymbol[] = "__vdso_clock_gettime";

// The caller's registers as the trampoline saved them. The arguments passed on the stack follow in memory.
struct Frame {
  uint64_t integers[6];
  uint64_t floats[8];
  uint64_t rax;
  uint64_t rbx;
  uint64_t r12_to_r15[4];
  uint64_t rbp;
  uint64_t return_address;

  [[nodiscard]] const uint64_t* words() const { return reinterpret_cast<const uint64_t*>(this); }
  [[nodiscard]] uintptr_t caller_stack_pointer() const { return reinterpret_cast<uintptr_t>(this + 1); }

  // Counts only the arguments that are pointers or integers.
  [[nodiscard]] uint64_t integer_argument(size_t index) const {
    return index < std::size(integers) ? integers[index] : words()[sizeof(Frame) / 8 + index - std::size(integers)];
  }

  static constexpr int kStackPointerRegister = 7;

  // Where a register that survives calls was saved, by its DWARF number; null for the others.
  [[nodiscard]] const uint64_t* saved_register(int number) const {
    if (number >= 12 && number <= 15) return &r12_to_r15[number - 12];
    return number == 3 ? &rbx : number == 6 ? &rbp : number == 16 ? &return_address : nullptr;
  }
};

// What a hook's handler returns: the call's result, or a function that takes over the call untouched.
struct Outcome {
  uint64_t result = 0;
  const void* jump_to = nullptr;
};

// For each parameter of a function, the word of the Frame that holds it.
struct ArgumentPlaces {
  uint8_t word[kMaxParameters];
  uint8_t stack_words;
};

inline ArgumentPlaces place_arguments(std::span<const trace::ParameterSpec> parameters) {
  constexpr unsigned kIntegerRegisters = 6;
  constexpr unsigned kLargestInRegisters = 16;
  ArgumentPlaces places{};
  unsigned integers = 0;
  unsigned floats = 0;
  for (size_t i = 0; i < parameters.size() && i < kMaxParameters; ++i) {
    const unsigned words = (parameters[i].size + 7U) / 8;
    if (parameters[i].is_float) {
      places.word[i] = static_cast<uint8_t>(kIntegerRegisters + floats++);
    } else if (parameters[i].size <= kLargestInRegisters && integers + words <= kIntegerRegisters) {
      places.word[i] = static_cast<uint8_t>(integers);
      integers += words;
    } else {
      places.word[i] = static_cast<uint8_t>(sizeof(Frame) / 8 + places.stack_words);
      places.stack_words += words;
    }
  }
  return places;
}

[[gnu::always_inline]] inline uintptr_t own_stack_pointer() {
  uintptr_t pointer = 0;
  asm("mov %%rsp, %0" : "=r"(pointer));
  return pointer;
}

extern "C" {
[[gnu::visibility("hidden")]] uint64_t cuvet_invoke(const void* function, const Frame* frame, uint64_t stack_words);
[[gnu::visibility("hidden")]] void cuvet_call_on_stack(void* argument, void (*function)(void*), uintptr_t top);
[[gnu::visibility("hidden")]] extern const char cuvet_exports[];
[[gnu::visibility("hidden")]] extern const char cuvet_thunks[];
// Passes its arguments to cuvet_after_getter as a Frame.
[[gnu::visibility("hidden")]] uint64_t cuvet_record_getter(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                                                           uint64_t result);
// The same for cuvet_write_piece.
[[gnu::visibility("hidden")]] uint64_t cuvet_enter_piece(const void* event);
// Where an exported function goes in place of the trampoline, if not null.
[[gnu::visibility("hidden")]] extern const void* cuvet_shortcuts[kFirstThunk];
// While this is set, each object that is about to run its constructors calls cuvet_object_starts with its address.
[[gnu::visibility("hidden")]] extern bool cuvet_hooks_imports;

[[gnu::used]] void cuvet_object_starts(uintptr_t address);
[[gnu::used]] Outcome cuvet_with_little_room(uint32_t, const Frame* frame, Outcome (*handler)(uint32_t, const Frame*));
[[gnu::used]] Outcome cuvet_dispatch(uint32_t stub, const Frame* frame);
[[gnu::used]] Outcome cuvet_after_getter(uint32_t, const Frame* frame);
[[gnu::used]] Outcome cuvet_write_piece(uint32_t, const Frame* frame);
[[gnu::used]] Outcome cuvet_dlsym(uint32_t, const Frame* frame);
[[gnu::used]] Outcome cuvet_dlvsym(uint32_t, const Frame* frame);
[[gnu::used]] Outcome cuvet_dlopen(uint32_t, const Frame* frame);
[[gnu::used]] Outcome cuvet_dlmopen(uint32_t, const Frame* frame);
}

}  // namespace cuvet::interposer
