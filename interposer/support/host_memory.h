// Reads through the program's pointers without trusting them: a bad one must reach the driver, not crash here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

extern "C" void* __curbrk;

namespace cuvet::interposer {

// What sbrk(0) gives, without a call; 0 while there is no heap.
inline uintptr_t heap_end() { return reinterpret_cast<uintptr_t>(__atomic_load_n(&__curbrk, __ATOMIC_RELAXED)); }

struct AddressRange {
  uintptr_t begin;
  uintptr_t end;

  [[nodiscard]] bool holds(uintptr_t address, size_t size = 1) const {
    return address >= begin && address < end && size <= end - address;
  }
};

// One of these lives for one call, and remembers the last range that it found readable. The part of the thread's stack
// that is in use is always readable, and is not checked.
class HostMemory {
 public:
  HostMemory(AddressRange thread_stack, uintptr_t stack_pointer)
      : stack_(thread_stack.holds(stack_pointer) ? AddressRange{stack_pointer, thread_stack.end} : AddressRange{}) {}

  bool readable(uintptr_t address, size_t size) {
    if (stack_.holds(address, size)) [[likely]]
      return true;
    return probe(address, size);
  }
  [[nodiscard]] AddressRange live_stack() const { return stack_; }

  bool read(uintptr_t address, void* out, size_t size) {
    if (!readable(address, size)) return false;
    std::memcpy(out, reinterpret_cast<const void*>(address), size);
    return true;
  }

  // A C string of at most `limit` bytes; a null view if it cannot be read.
  std::string_view text(uintptr_t address, size_t limit);

  // The real call may have unmapped what was readable before it.
  void forget() { checked_ = {}; }

 private:
  [[gnu::noinline]] bool probe(uintptr_t address, size_t size);

  AddressRange stack_;
  AddressRange checked_{};
};

}  // namespace cuvet::interposer
