#include "interposer/split/callers.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <utility>

#include "interposer/split/parts.h"

namespace cuvet::split {
namespace {

// The first private table that the CUDA runtime asks for.
constexpr std::string_view kRuntimeTable = "\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a\x89\x87\xd9\x39\x12\xfd\x9d\xf9";
constexpr size_t kMaxSearchedBytes = 64 << 20;

// The shared runtime, and NVIDIA's libraries that never choose a device. They work on whichever part is current.
constexpr std::string_view kFollowers[] = {"libcudart",    "libcublas",   "libcudnn",    "libcufft", "libcurand",
                                           "libcusolver",  "libcusparse", "libcutensor", "libcupti", "libnvrtc",
                                           "libnvJitLink", "libcuda.",    "libnvidia-"};

struct Module {
  std::string name;
  View view = View::kParts;
  bool is_reported = false;
};

struct Callers {
  std::map<std::string, Module> by_path;
  std::map<uintptr_t, Module*> by_address;
  std::map<std::pair<uintptr_t, const char*>, void*> symbols;  // by caller, and by the address of the name
};

thread_local Module* calling_module;

// This library or the recorder, which export other libraries' names.
bool is_ours(const LoadedObject& object) {
  return object.is_cuvet() || std::string_view(object.soname()) == "libcuvet.so";
}

// A module may call the driver by itself before its runtime starts, and both must see the same devices. Searching a
// very large module would take too long, so that one is recognised only once its runtime asks for the table.
bool holds_runtime(const LoadedObject& object) {
  size_t left = kMaxSearchedBytes;
  for (const auto& segment : object.headers()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_R) == 0) continue;
    const auto* bytes = reinterpret_cast<const char*>(object.base() + segment.p_vaddr);
    const size_t size = std::min(segment.p_filesz, left);
    if (memmem(bytes, size, kRuntimeTable.data(), kRuntimeTable.size()) != nullptr) return true;
    left -= size;
  }
  return false;
}

Module describe(const LoadedObject& object) {
  const std::string_view path = object && object.path()[0] == 0 ? program_invocation_name : object.path();
  Module module{std::string(path.substr(path.rfind('/') + 1))};
  if (!object || is_ours(object)) return module;
  const auto is_named = [&](std::string_view prefix) { return module.name.starts_with(prefix); };
  if (std::ranges::any_of(kFollowers, is_named)) {
    module.view = View::kOneDevice;
  } else if (holds_runtime(object)) {
    module.view = View::kUnsplit;
  }
  return module;
}

Module& module_at(uintptr_t address) {
  auto& callers = lasting<Callers>();
  {
    const std::lock_guard lock(tables_mutex());
    if (const auto found = callers.by_address.find(address); found != callers.by_address.end()) return *found->second;
  }
  const LoadedObject object = interposer::object_at(address);
  const std::string path = object ? object.path() : "generated code";
  std::unique_lock lock(tables_mutex());
  if (!callers.by_path.contains(path)) {
    lock.unlock();
    Module module = describe(object);
    lock.lock();
    callers.by_path.try_emplace(path, std::move(module));
  }
  return *(callers.by_address[address] = &callers.by_path[path]);
}

View view_in(const Module* module) {
  const std::lock_guard lock(tables_mutex());
  return module != nullptr ? module->view : View::kParts;
}

}  // namespace

void* driver_symbol(const char* name) {
  const auto is_driver = [](const LoadedObject& object) {
    return object.symbol("cuInit") != nullptr && object.symbol("cuCtxGetCurrent") != nullptr && !is_ours(object);
  };
  return interposer::find_object(is_driver).symbol(name);
}

void* library_symbol(uintptr_t caller, const char* name) {
  auto& callers = lasting<Callers>();
  {
    const std::lock_guard lock(tables_mutex());
    if (const auto found = callers.symbols.find({caller, name}); found != callers.symbols.end()) return found->second;
  }
  const LoadedObject from = interposer::object_at(caller);
  void* chosen = nullptr;
  interposer::find_object([&](const LoadedObject& object) {
    void* found = is_ours(object) ? nullptr : object.symbol(name);
    const bool is_linked = found != nullptr && from.needs(object.soname());
    if (chosen == nullptr || is_linked) chosen = found;
    return is_linked;
  });
  const std::lock_guard lock(tables_mutex());
  if (chosen != nullptr) callers.symbols[{caller, name}] = chosen;
  return chosen;
}

View view() { return view_in(calling_module); }

View view_of(uintptr_t address) { return view_in(&module_at(address)); }

void forget_addresses() {
  const std::lock_guard lock(tables_mutex());
  lasting<Callers>().by_address.clear();
  lasting<Callers>().symbols.clear();
}

const char* note_caller(uintptr_t return_address) {
  Module& module = *(calling_module = &module_at(return_address));
  const std::lock_guard lock(tables_mutex());
  return module.view == View::kUnsplit && !std::exchange(module.is_reported, true) ? module.name.c_str() : nullptr;
}

namespace api {

CUresult cuGetExportTable(const void** table, const CUuuid* id) {
  if (id != nullptr && calling_module != nullptr && std::string_view(id->bytes, sizeof id->bytes) == kRuntimeTable) {
    const std::lock_guard lock(tables_mutex());
    if (calling_module->view == View::kParts) calling_module->view = View::kUnsplit;
  }
  return REAL(cuGetExportTable)(table, id);
}

}  // namespace api
}  // namespace cuvet::split
