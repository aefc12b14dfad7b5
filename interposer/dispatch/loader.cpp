// The hooks on dlsym, dlopen and dlclose.
#include <dlfcn.h>

#include "interposer/dispatch/hooks.h"
#include "interposer/features/gpu_timing.h"
#include "interposer/features/nvtx.h"
#include "interposer/features/state.h"
#include "interposer/support/settings.h"
#include "interposer/writer/blind_spots.h"

namespace cuvet::interposer {
namespace {

using Dlsym = void*(void*, const char*);

Dlsym* real_dlsym() {
  static std::atomic<Dlsym*> real;
  return next_function(real, "dlsym");
}

// Every look-up in the process comes through here, so this must be cheap. It calls no library function, since a
// sanitizer uses dlsym before its own versions of those work.
bool may_be_cuda_name(const char* name) {
  if (name == nullptr) return false;
  if (name[0] == '_' && name[1] == '_') name += 2;
  return (name[0] == 'c' && name[1] == 'u') || (name[0] == 'n' && name[1] == 'v');
}

// Looks in the object that holds `caller` and in its dependencies.
void* look_up_from(const LoadedObject& caller, const char* name) {
  static std::atomic<int (*)(void*)> real_dlclose;
  void* handle = caller.path()[0] == 0 ? nullptr : open_library(caller.path(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* found = real_dlsym()(handle, name);
  next_function(real_dlclose, "dlclose")(handle);
  return found;
}

// Our own exports must not make a function appear that the program would not have found without us.
void* look_past_cuvet(const LoadedObject& caller, const char* name) {
  void* found = real_dlsym()(RTLD_NEXT, name);
  if (found == nullptr) found = look_up_from(caller, name);
  // Repeating the failed look-up leaves its message for dlerror().
  if (found == nullptr) found = real_dlsym()(RTLD_NEXT, name);
  asm volatile("" : "+r"(found));  // no tail call: RTLD_NEXT must see this library as the caller
  return found;
}

// Other preloaded libraries can stand between the caller and this one.
void* look_before_cuvet(const Lock&, const LoadedObject& caller, const char* name) {
  void* found = nullptr;
  bool past_caller = false;
  find_object([&](const LoadedObject& object) {
    if (object.is_cuvet()) return true;
    if (past_caller) found = object.symbol(name);
    past_caller = past_caller || object == caller;
    return found != nullptr;
  });
  return found;
}

void* look_up(void* handle, const char* name, const LoadedObject& caller) {
  if (handle == RTLD_NEXT) {
    void* found = look_before_cuvet(Lock(), caller, name);
    if (found == nullptr) return look_past_cuvet(caller, name);
    dlerror();  // A look-up that succeeds clears the message.
    return found;
  }
  void* found = real_dlsym()(handle, name);
  return is_export_stub(found) || (found == nullptr && handle == RTLD_DEFAULT) ? look_past_cuvet(caller, name) : found;
}

}  // namespace

Outcome cuvet_dlsym(uint32_t, const Frame* frame) {
  auto* handle = reinterpret_cast<void*>(frame->integers[0]);
  const auto* name = reinterpret_cast<const char*>(frame->integers[1]);
  const Outcome untouched{.jump_to = reinterpret_cast<void*>(real_dlsym())};
  if (is_nvtx_entry(name) && handle != RTLD_NEXT && handle != RTLD_DEFAULT)
    return {reinterpret_cast<uint64_t>(nvtx_entry(handle, name, real_dlsym()))};
  if (!may_be_cuda_name(name)) return untouched;
  give_way_if_profiler_asks(name);

  const trace::ExportSpec* known = find_export(name);
  if (known == nullptr && !looks_like_driver_name(name)) return untouched;

  // Another interposer that asks for the next definition of its own export gets exactly that.
  const LoadedObject caller = object_at(Lock(), frame->return_address);
  if (handle == RTLD_NEXT && caller.symbol(name) != nullptr) return untouched;
  void* found = look_up(handle, name, caller);
  if (known == nullptr) {
    if (found == nullptr || !is_driver(object_at(Lock(), reinterpret_cast<uintptr_t>(found)))) return untouched;
    return {reinterpret_cast<uint64_t>(thunk_for(found, nullptr, trace::Route::kDlsym, name))};
  }
  if (found == nullptr) return {0};
  return {
      reinterpret_cast<uint64_t>(thunk_for(found, &trace::kFunctions[known->function], trace::Route::kDlsym, name))};
}

Outcome cuvet_dlopen(uint32_t, const Frame* frame) {
  static std::atomic<void* (*)(const char*, int)> real;
  const auto* path = reinterpret_cast<const char*>(frame->integers[0]);
  if ((frame->integers[1] & RTLD_DEEPBIND) != 0 && path != nullptr && settings().trace_directory != nullptr)
    add_deep_bound_library(Lock(), path);
  return {.jump_to = reinterpret_cast<void*>(next_function(real, "dlopen"))};
}

}  // namespace cuvet::interposer

extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  using namespace cuvet::interposer;
  static std::atomic<int (*)(void*)> real;
  const auto unloaded = [] {
    unsigned long long count = 0;
    dl_iterate_phdr([](dl_phdr_info* info, size_t,
                       void* out) { return *static_cast<unsigned long long*>(out) = info->dlpi_subs, 1; },
                    &count);
    return count;
  };
  write_blind_spots_now();
  const auto before = unloaded();
  const int result = next_function(real, "dlclose")(handle);
  if (unloaded() != before) {
    unload_count.fetch_add(1);
    forget_unloaded();
  }
  return result;
}
