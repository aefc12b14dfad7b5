#include "interposer/stacks/python.h"

#include <sys/uio.h>
#include <unistd.h>

#include "interposer/stacks/python_lines.h"

namespace cuvet::interposer {

// Offsets of the members that we read, for the default build of each version.
struct PythonLayout {
  unsigned minor;
  uint16_t state_frame;  // 3.11 and 3.12: a _PyCFrame; otherwise the innermost frame
  uint16_t frame_previous, frame_code, frame_instruction, frame_owner;
  uint8_t first_shim_owner;  // from 3.12, frames with this owner or above lie on the native stack and run no code
  uint16_t code_file, code_name, code_first_line, code_lines, code_instructions;
  uint16_t ascii_text, other_text;  // where a string's characters start
};

namespace {

constexpr PythonLayout kLayouts[] = {
    {10, 24, 24, 32, 96, 0, 0, 104, 112, 40, 120, 0, 48, 72},
    {11, 56, 48, 32, 56, 68, 0, 112, 128, 72, 136, 184, 48, 72},
    {12, 56, 8, 0, 56, 70, 3, 112, 128, 68, 136, 192, 40, 56},
    {13, 72, 8, 0, 56, 70, 3, 112, 128, 68, 136, 200, 40, 56},
    {14, 72, 8, 0, 56, 74, 3, 112, 128, 68, 136, 208, 40, 56},
};
constexpr size_t kObjectType = 8;
constexpr size_t kObjectLength = 16;
constexpr size_t kObjectHash = 24;
constexpr size_t kStringState = 32;
constexpr uint64_t kCompactString = 32;
constexpr uint64_t kAsciiString = 64;
constexpr size_t kBytesData = 32;
constexpr size_t kCodeVersion = 92;  // from 3.12
constexpr size_t kStateCFrame310 = 48;
constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
constexpr size_t kMaxPythonFrames = 256;
constexpr size_t kMaxTextLength = 4096;
constexpr size_t kMaxLineTable = size_t{16} << 20;

// The kernel does the copying, so memory that was just freed gives an error instead of a crash.
bool copy_carefully(uintptr_t address, void* out, size_t size) {
  const iovec to{out, size};
  const iovec from{reinterpret_cast<void*>(address), size};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == static_cast<ssize_t>(size);
}

struct DirectReader {
  static uint64_t changing(uintptr_t address) { return load_word(reinterpret_cast<const void*>(address)); }
  static uint64_t fixed(uintptr_t address) { return changing(address); }
};

struct CarefulReader {
  Vector<StackWord>& words;

  static uint64_t fixed(uintptr_t address) {
    uint64_t word = 0;
    return copy_carefully(address, &word, sizeof word) ? word : 0;
  }
  [[nodiscard]] uint64_t changing(uintptr_t address) const {
    const uint64_t word = fixed(address);
    words.push({address, word});
    return word;
  }
};

// Mixes the last `words` words of a string into the hash. The string's own hash cannot be used, since Python computes
// it only on demand.
template <class Reader>
uint64_t mix_end_of_string(Reader reader, const PythonLayout& layout, uint64_t hash, uintptr_t string, size_t words) {
  const uint64_t state = reader.fixed(string + kStringState);
  if ((state & kCompactString) == 0) return hash;
  const uintptr_t text = string + ((state & kAsciiString) != 0 ? layout.ascii_text : layout.other_text);
  uintptr_t end = text + reader.fixed(string + kObjectLength) * (state >> 2 & 7);
  for (hash += end; words > 0 && end > text; --words, end -= 8) hash = mix(hash, reader.fixed(end - 8));
  return hash;
}

// A code object's address is reused once it is freed, so the address alone does not identify it.
template <class Reader>
uint64_t identity_of_code(Reader reader, const PythonLayout& layout, uintptr_t code) {
  if (layout.minor >= 12) return code + static_cast<uint32_t>(reader.fixed(code + kCodeVersion)) * kOddMultiplier;
  const uintptr_t file = reader.fixed(code + layout.code_file);
  const uintptr_t lines = reader.fixed(code + layout.code_lines);
  const auto first_line = static_cast<uint32_t>(reader.fixed(code + layout.code_first_line));
  uint64_t identity = mix(mix(code, first_line), reader.fixed(reader.fixed(code + layout.code_name) + kObjectHash));
  // The code object of a module's top level is freed soon, and all of them have the same name and first line. So the
  // whole path is hashed for those, and only its end for functions.
  identity = mix_end_of_string(reader, layout, identity, file, first_line == 1 ? kMaxTextLength / 8 : 2);
  return mix(mix(identity, reader.fixed(lines + kObjectLength)), reader.fixed(lines + kObjectHash));
}

unsigned minor_version() {
  if (const auto* hex = static_cast<const unsigned long*>(first_symbol("Py_Version"))) return *hex >> 16 & 0xff;
  const auto text = reinterpret_cast<const char* (*)()>(first_symbol("Py_GetVersion"));
  return text != nullptr && std::strncmp(text(), "3.10.", 5) == 0 ? 10 : 0;
}

void append_utf8(Vector<char>& out, uint32_t character) {
  // Python keeps the bytes of a file name that is not valid UTF-8 as these surrogates.
  if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) return out.push(static_cast<char>(character));
  const unsigned following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  out.push(static_cast<char>(0xff80 >> following | character >> 6 * following));
  for (unsigned i = following; i-- > 0;) out.push(static_cast<char>(0x80 | (character >> 6 * i & 63)));
}

}  // namespace

void Python::find(const Lock& lock, Definitions& definitions) {
  if (found()) return;
  layout_ = nullptr;
  void* get_state = first_symbol("PyGILState_GetThisThreadState");
  if (get_state == nullptr) {
    if (first_symbol("PyPy_GetVersion") != nullptr) definitions.gap(lock, trace::GapKind::kUnknownPython, "PyPy");
    return;
  }
  const unsigned minor = minor_version();
  void* is_finalizing = first_symbol(minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing");
  // Before 3.13, a build that traces references has larger objects. From 3.14 every build has that function.
  const bool objects_differ =
      first_symbol("_Py_DecRefShared") != nullptr || (minor < 13 && first_symbol("_Py_ForgetReference") != nullptr);
  const auto* layout = std::ranges::find(kLayouts, minor, &PythonLayout::minor);
  if (layout == std::end(kLayouts) || objects_differ || is_finalizing == nullptr) {
    ShortText name;
    if (minor == 0) name << "Python older than 3.10";
    if (minor != 0) name << "Python 3." << minor << (objects_differ ? " (a free-threaded or debug build)" : "");
    return definitions.gap(lock, trace::GapKind::kUnknownPython, name.view());
  }
  get_state_ = reinterpret_cast<void* (*)()>(get_state);
  is_finalizing_ = reinterpret_cast<int (*)()>(is_finalizing);
  code_type_ = reinterpret_cast<uintptr_t>(first_symbol("PyCode_Type"));
  unload_count_ = unload_count.load();
  layout_.store(layout, std::memory_order_release);
}

template <bool kKeepsFrames, class Reader>
[[gnu::always_inline]] inline uint64_t Python::walk(Reader reader, const PythonLayout& layout, uintptr_t state,
                                                    PythonStack* out) const {
  uintptr_t frame = reader.changing(state + layout.state_frame);
  // Up to 3.11, each native call of the interpreter has a "CFrame" on its stack.
  uintptr_t native = layout.minor == 10 ? reader.fixed(state + kStateCFrame310) : frame;
  // Shut-down may have begun just now, and freed a daemon thread's state. It never frees that thread's frames, so all
  // is well if it had not begun when these two words were read.
  if (std::is_same_v<Reader, DirectReader> && is_finalizing_() != 0) [[unlikely]]
    return 0;
  if (frame != 0 && (layout.minor == 11 || layout.minor == 12))
    frame = reader.changing(frame + (layout.minor == 11 ? 8 : 0));

  uint64_t hash = 0;
  size_t unanchored = 0;
  for (size_t left = kMaxPythonFrames; frame != 0 && left != 0;
       --left, frame = reader.fixed(frame + layout.frame_previous)) {
    const auto owner =
        layout.minor == 10 ? 0 : static_cast<uint8_t>(reader.fixed(frame + layout.frame_owner - 7) >> 56);
    if (layout.minor >= 12 && owner >= layout.first_shim_owner) {
      for (; kKeepsFrames && unanchored < out->frames.size(); ++unanchored) out->frames[unanchored].anchor = frame;
      continue;
    }
    const uintptr_t code = reader.fixed(frame + layout.frame_code) & ~uintptr_t{7};
    if (code == 0 || reader.fixed(code + kObjectType) != code_type_) continue;
    const uint64_t instruction = reader.changing(frame + layout.frame_instruction);
    const int64_t offset = layout.minor == 10 ? int64_t{2} * static_cast<int32_t>(instruction)
                                              : static_cast<int64_t>(instruction - code - layout.code_instructions);
    hash = mix(hash, identity_of_code(reader, layout, code) + static_cast<uint64_t>(offset));
    if (!kKeepsFrames) continue;
    out->frames.push({code, offset, layout.minor >= 12 ? UINTPTR_MAX : native});
    // In 3.11 the byte read as `owner` says whether a native call began with this frame.
    if (native != 0 && layout.minor == 10) native = reader.fixed(native + 8);
    if (native != 0 && layout.minor == 11 && owner != 0) native = reader.fixed(native + 16);
  }
  return hash;
}

template <class Reader>
void Python::read(Reader reader, uintptr_t state, PythonStack& out) const {
  out.clear();
  const PythonLayout* layout = layout_.load(std::memory_order_acquire);
  if (layout != nullptr && state != 0) out.hash = walk<true>(reader, *layout, state, &out);
}

[[gnu::hot]] uint64_t Python::hash_directly(uintptr_t state) const {
  const PythonLayout* layout = layout_.load(std::memory_order_acquire);
  return layout != nullptr && state != 0 ? walk<false>(DirectReader{}, *layout, state, nullptr) : 0;
}

uint64_t Python::hash_own(uintptr_t state, PythonStack& scratch) const {
  if (state == 0 || !is_finalizing()) [[likely]]
    return hash_directly(state);
  return read_other(state, scratch), scratch.hash;
}

void Python::read_own(uintptr_t state, PythonStack& out) const {
  // At shut-down the interpreter frees the states of other threads that are still inside a call.
  if (state != 0 && is_finalizing_() != 0) return read_other(state, out);
  out.is_unsafe = false;
  read(DirectReader{}, state, out);
}

void Python::read_other(uintptr_t state, PythonStack& out) const {
  out.is_unsafe = true;
  read(CarefulReader{out.words}, state, out);
  std::ranges::sort(out.words, {}, &StackWord::offset);
}

bool Python::is_unchanged(PythonStack& stack) {
  // The kernel's cost is for each range that it reads, so the words on one page are read as one range.
  constexpr size_t kBatch = 16;
  for (const StackWord* next = stack.words.begin(); next != stack.words.end();) {
    const StackWord* first = next;
    iovec from[kBatch];
    size_t count = 0;
    size_t size = 0;
    for (; count < kBatch && next != stack.words.end(); ++count) {
      const uintptr_t begin = next->offset;
      uintptr_t end = begin;
      for (; next != stack.words.end() && next->offset / kPageSize == begin / kPageSize; ++next)
        end = next->offset + sizeof(uint64_t);
      from[count] = {reinterpret_cast<void*>(begin), end - begin};
      size += end - begin;
    }
    const iovec to{stack.copy.room(size), size};
    if (process_vm_readv(getpid(), &to, 1, from, count, 0) != static_cast<ssize_t>(size)) return false;
    const uint8_t* copy = stack.copy.begin();
    for (const iovec& range : std::span(from, count)) {
      const auto begin = reinterpret_cast<uintptr_t>(range.iov_base);
      for (; first != next && first->offset - begin < range.iov_len; ++first) {
        if (load_word(copy + (first->offset - begin)) != first->value) return false;
      }
      copy += range.iov_len;
    }
  }
  return !stack.words.empty();
}

PythonLine Python::describe(const Lock& lock, Definitions& definitions, const PythonFrame& frame, bool is_unsafe) {
  const PythonLayout* layout = layout_.load();
  if (layout == nullptr) return {};
  const auto word = [&](uintptr_t address) {
    return is_unsafe ? CarefulReader::fixed(address) : DirectReader::fixed(address);
  };
  const auto bytes = [&](uintptr_t address, size_t size) -> std::span<const uint8_t> {
    if (!is_unsafe) return {reinterpret_cast<const uint8_t*>(address), size};
    uint8_t* copy = raw_.room(size);
    return {copy, copy != nullptr && copy_carefully(address, copy, size) ? size : 0};
  };
  const auto string = [&](uintptr_t object) -> uint32_t {
    const uint64_t state = word(object + kStringState);
    const size_t width = state >> 2 & 7;
    const bool is_compact = (state & kCompactString) != 0;
    const bool is_ascii = (state & kAsciiString) != 0;
    if (!is_compact || width == 0 || width > 4) return 0;
    const size_t length = std::min<size_t>(word(object + kObjectLength), kMaxTextLength);
    const auto characters = bytes(object + (is_ascii ? layout->ascii_text : layout->other_text), length * width);
    text_.clear();
    for (size_t at = 0; at < characters.size(); at += width) {
      uint32_t character = 0;
      std::memcpy(&character, &characters[at], width);
      append_utf8(text_, character);
    }
    return definitions.string(lock, {text_.begin(), text_.size()});
  };

  const uintptr_t lines = word(frame.code + layout->code_lines);
  const auto table = bytes(lines + kBytesData, std::min<size_t>(word(lines + kObjectLength), kMaxLineTable));
  const auto first_line = static_cast<int32_t>(word(frame.code + layout->code_first_line));
  const int64_t line = (layout->minor == 10 ? line_from_pairs : line_from_locations)(table, first_line, frame.offset);
  const uint32_t file = string(word(frame.code + layout->code_file));
  return {file, string(word(frame.code + layout->code_name)), static_cast<uint32_t>(line)};
}

}  // namespace cuvet::interposer
