// Reads CPython's frames straight from its memory: no link to Python, no GIL, no call that could run Python code.
#pragma once

#include <atomic>

#include "interposer/stacks/unwinder.h"
#include "interposer/writer/definitions.h"

namespace cuvet::interposer {

struct PythonLayout;

struct PythonFrame {
  uintptr_t code;
  int64_t offset;    // of the current instruction, in bytes
  uintptr_t anchor;  // an address in the native frame that is running this one
};

struct PythonStack {
  Vector<PythonFrame> frames;  // innermost first
  uint64_t hash;               // 0 if there are none
  bool is_unsafe;              // its memory may be freed at any moment
  Vector<StackWord> words;     // if so, the words that it was read from, with their addresses as `offset`
  Vector<uint8_t> copy;        // room for reading those words again

  void clear() { frames.clear(), words.clear(), hash = 0; }
};

struct PythonLine {
  uint32_t file;  // string ids
  uint32_t function;
  uint32_t line;
};

class Python {
 public:
  // Looks for an interpreter among the loaded libraries, unless one is known.
  void find(const Lock&, Definitions& definitions);

  [[nodiscard]] bool found() const {
    return layout_.load(std::memory_order_acquire) != nullptr &&
           unload_count_ == unload_count.load(std::memory_order_relaxed);
  }

  // The interpreter's state for the calling thread, or 0.
  [[nodiscard]] uintptr_t own_state() const { return reinterpret_cast<uintptr_t>(get_state_()); }

  // The hash that read_own() would give, without collecting the frames.
  uint64_t hash_own(uintptr_t state, PythonStack& scratch) const;
  // The same, for a caller that has just seen that Python is not shutting down.
  [[nodiscard]] uint64_t hash_directly(uintptr_t state) const;
  [[nodiscard]] bool is_finalizing() const { return is_finalizing_() != 0; }
  void read_own(uintptr_t state, PythonStack& out) const;
  [[gnu::cold, gnu::noinline]] void read_other(uintptr_t state, PythonStack& out) const;
  [[gnu::noinline]] static bool is_unchanged(PythonStack& stack);

  PythonLine describe(const Lock&, Definitions& definitions, const PythonFrame& frame, bool is_unsafe);

 private:
  template <bool kKeepsFrames, class Reader>
  uint64_t walk(Reader reader, const PythonLayout& layout, uintptr_t state, PythonStack* out) const;
  template <class Reader>
  void read(Reader reader, uintptr_t state, PythonStack& out) const;

  std::atomic<const PythonLayout*> layout_;
  std::atomic<uint32_t> unload_count_;
  void* (*get_state_)();
  int (*is_finalizing_)();
  uintptr_t code_type_;
  Vector<uint8_t> raw_;
  Vector<char> text_;
};

}  // namespace cuvet::interposer
