// libunwind is opened with RTLD_LOCAL, since linking it would take over the program's exception handling, and is used
// through an address space of our own. Its local one checks memory by writing to a pipe that it opened at the start,
// and the program may have closed that descriptor and opened a file of its own under the same number.
#include "interposer/stacks/unwinder.h"

#include <libunwind.h>
#include <unistd.h>

#include "interposer/support/settings.h"
#include "interposer/support/text.h"

namespace cuvet::interposer {
namespace {

constexpr size_t kMaxFrames = 256;
constexpr size_t kCachedFrameRules = 4096;

struct {
  decltype(&unw_create_addr_space) create_space;
  decltype(&unw_get_accessors) get_accessors;
  decltype(&unw_set_caching_policy) set_caching_policy;
  decltype(&unw_set_cache_size) set_cache_size;
  decltype(&unw_flush_cache) flush_cache;
  decltype(&unw_init_remote) start;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_register;
  unw_addr_space_t* local_space;
} library;

enum class Loaded : uint8_t { kNotYet, kYes, kNo };
std::atomic<Loaded> loaded;

struct Walk {
  const Frame& frame;
  uintptr_t stack_pointer;
  HostMemory& memory;
  Unwound& out;
  AddressRange constant{};

  // Code and unwinding tables stay as they are until a library is unloaded.
  bool is_constant(uintptr_t address) {
    if (constant.holds(address)) return true;
    const LoadedObject object = object_at(address);
    const auto* segment = object.segment_of(address);
    if (segment == nullptr || (segment->p_flags & PF_R) == 0) return false;
    constant = {object.base() + segment->p_vaddr, object.base() + segment->p_vaddr + segment->p_memsz};
    return true;
  }

  // Nobody knows where a coroutine's stack ends, so whatever is readable a little above the frame counts as part of it.
  bool is_on_stack(uintptr_t address) {
    constexpr uintptr_t kLargestCoroutine = 512 << 10;
    const auto start = reinterpret_cast<uintptr_t>(&frame);
    if (memory.live_stack().holds(start)) return memory.live_stack().holds(address, sizeof(uint64_t));
    return address - start < kLargestCoroutine && memory.readable(address, sizeof(uint64_t));
  }

  uint64_t read_stack(uintptr_t address) {
    const StackWord word{address - reinterpret_cast<uintptr_t>(&frame), load_word(reinterpret_cast<void*>(address))};
    if (out.words.empty() || out.words[out.words.size() - 1].offset != word.offset) out.words.push(word);
    return word.value;
  }
};

int read_memory(unw_addr_space_t, unw_word_t address, unw_word_t* value, int write, void* argument) {
  auto& walk = *static_cast<Walk*>(argument);
  if (write != 0) return -UNW_EINVAL;
  if (walk.is_on_stack(address)) return *value = walk.read_stack(address), 0;
  const bool within_page = address % kPageSize <= kPageSize - sizeof *value;
  if (within_page && walk.is_constant(address)) return *value = load_word(reinterpret_cast<void*>(address)), 0;
  if (!walk.memory.read(address, value, sizeof *value)) return -UNW_EINVAL;
  walk.out.words_suffice = walk.out.words_suffice && walk.is_constant(address);
  return 0;
}

int read_register(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int write, void* argument) {
  auto& walk = *static_cast<Walk*>(argument);
  if (write != 0) return -UNW_EINVAL;
  if (number == Frame::kStackPointerRegister) return *value = walk.stack_pointer, 0;
  const uint64_t* saved = walk.frame.saved_register(number);
  if (saved == nullptr) return -UNW_EBADREG;
  return *value = walk.read_stack(reinterpret_cast<uintptr_t>(saved)), 0;
}

int no_dynamic_code(unw_addr_space_t, unw_word_t*, void*) { return -UNW_ENOINFO; }

// A packaged cuvet brings its own copy, in a folder beside this library.
void* open_libunwind() {
  const std::string_view own = settings().own_path;
  // Not on the stack, of which the loader needs all that a small thread has.
  Text* const path = map_zeroed<Text>();
  if (path == nullptr) return nullptr;
  Text& bundled = *path;
  bundled << std::string_view(own.begin(), own.begin() + (own.rfind('/') + 1)) << "cuvet/" << kUnwinderLibrary;
  const bool is_bundled = access(bundled.c_str(), R_OK) == 0;
  void* handle = open_library(is_bundled ? bundled.c_str() : kUnwinderLibrary, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  munmap(path, sizeof *path);
  return handle;
}

}  // namespace

bool Unwinder::load() {
  if (const Loaded state = loaded.load(std::memory_order_acquire); state != Loaded::kNotYet)
    return state == Loaded::kYes;
  const Uninterrupted uninterrupted;
  void* handle = open_libunwind();
  decltype(library) found{};
  bool complete = handle != nullptr;
  const auto find = [&]<class T>(T*& pointer, const char* name) {
    complete = complete && (pointer = reinterpret_cast<T*>(dlsym(handle, name))) != nullptr;
  };
  find(found.create_space, CUVET_SYMBOL_OF(unw_create_addr_space));
  find(found.get_accessors, CUVET_SYMBOL_OF(unw_get_accessors));
  find(found.set_caching_policy, CUVET_SYMBOL_OF(unw_set_caching_policy));
  find(found.set_cache_size, CUVET_SYMBOL_OF(unw_set_cache_size));
  find(found.flush_cache, CUVET_SYMBOL_OF(unw_flush_cache));
  find(found.start, CUVET_SYMBOL_OF(unw_init_remote));
  find(found.step, CUVET_SYMBOL_OF(unw_step));
  find(found.get_register, CUVET_SYMBOL_OF(unw_get_reg));
  find(found.local_space, CUVET_SYMBOL_OF(unw_local_addr_space));
  if (!complete) dlerror();
  const Lock lock;
  if (loaded == Loaded::kNotYet) {
    library = found;
    loaded.store(complete ? Loaded::kYes : Loaded::kNo, std::memory_order_release);
  }
  return loaded == Loaded::kYes;
}

void Unwinder::unwind(const Lock&, const Frame& frame, uintptr_t first_stack_pointer, HostMemory& memory,
                      Unwound& out) {
  out.frames.clear();
  out.words.clear();
  out.words_suffice = true;
  out.frames.push({frame.return_address - 1, first_stack_pointer});
  if (loaded != Loaded::kYes) return;

  if (space_ == nullptr) {
    unw_accessors_t accessors = *library.get_accessors(*library.local_space);
    accessors.access_mem = read_memory;
    accessors.access_reg = read_register;
    accessors.get_dyn_info_list_addr = no_dynamic_code;
    space_ = library.create_space(&accessors, 0);
    if (space_ == nullptr) return;
    library.set_caching_policy(space_, UNW_CACHE_GLOBAL);
    library.set_cache_size(space_, kCachedFrameRules, 0);
  }
  if (const uint32_t now = unload_count.load(); now != unload_count_) {
    library.flush_cache(space_, 0, 0);
    unload_count_ = now;
  }

  Walk walk{frame, first_stack_pointer, memory, out};
  unw_cursor_t cursor;
  if (library.start(&cursor, space_, &walk) != 0) return;
  while (out.frames.size() < kMaxFrames && library.step(&cursor) > 0) {
    unw_word_t address = 0;
    unw_word_t stack_pointer = 0;
    if (library.get_register(&cursor, UNW_REG_IP, &address) != 0 || address == 0) break;
    library.get_register(&cursor, UNW_REG_SP, &stack_pointer);
    out.frames.push({address - 1, stack_pointer});
  }
  out.words_suffice = out.words_suffice && !out.words.failed();
}

}  // namespace cuvet::interposer
