// Walks the native stack with libunwind, and reports each word of the stack that decided the result.
#pragma once

#include "interposer/support/host_memory.h"
#include "interposer/support/loaded_objects.h"
#include "interposer/support/lock.h"
#include "interposer/support/pages.h"

struct unw_addr_space;

namespace cuvet::interposer {

struct NativeFrame {
  uintptr_t address;  // inside the call instruction
  uintptr_t stack_pointer;
};

// A word that the unwinder read, by its distance from the Frame.
struct StackWord {
  uint64_t offset;
  uint64_t value;
};

struct Unwound {
  Vector<NativeFrame> frames;  // innermost first
  Vector<StackWord> words;     // in the order read
  bool words_suffice;          // false if it also read other memory that can change
};

class Unwinder {
 public:
  // Loads libunwind. Do not hold the lock, since this calls the loader.
  static bool load();

  void unwind(const Lock&, const Frame& frame, uintptr_t first_stack_pointer, HostMemory& memory, Unwound& out);

 private:
  // libunwind allocates this with malloc. It is static because a leak checker does not look into the recorder's own
  // mappings, and would report it.
  static inline unw_addr_space* space_;
  static inline uint32_t unload_count_;
};

}  // namespace cuvet::interposer
