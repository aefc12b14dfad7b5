// The hooks on the loader's functions, which open libraries, close them and look up their symbols.
#include "interposer/dispatch/hooks.h"
#include "interposer/dispatch/imports.h"
#include "interposer/features/gpu_timing.h"
#include "interposer/features/libraries/table.h"
#include "interposer/features/nvtx.h"
#include "interposer/features/pieces/adapters.h"
#include "interposer/features/split_gpu.h"
#include "interposer/features/state.h"
#include "interposer/support/settings.h"
#include "interposer/writer/blind_spots.h"

namespace cuvet::interposer {
namespace {

// Every look-up in the process comes through here, so this must be cheap. It calls no library function, since a
// sanitizer uses dlsym before its own versions of those work.
bool may_be_cuda_name(const char* name) {
  if (name == nullptr) return false;
  if (name[0] == '_' && name[1] == '_') name += 2;
  return (name[0] == 'c' && name[1] == 'u') || (name[0] == 'n' && (name[1] == 'v' || name[1] == 'c'));
}

// What dlsym or dlvsym is asked for.
struct Wanted {
  const char* name;
  const char* version;  // null for dlsym

  [[nodiscard]] void* in(void* handle) const {
    void* found = version == nullptr ? CUVET_NEXT(dlsym)(handle, name) : CUVET_NEXT(dlvsym)(handle, name, version);
    asm volatile("" : "+r"(found));  // no tail call: RTLD_NEXT must see this library as the caller
    return found;
  }
};

// Looks in the object that holds `caller` and in its dependencies.
void* look_up_from(const LoadedObject& caller, Wanted wanted) {
  void* handle = caller.path()[0] == 0 ? nullptr : open_library(caller.path(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* found = wanted.in(handle);
  CUVET_NEXT(dlclose)(handle);
  return found;
}

// Our own exports must not make a function appear that the program would not have found without us.
void* look_past_cuvet(const LoadedObject& caller, Wanted wanted) {
  void* found = wanted.in(RTLD_NEXT);
  if (found == nullptr) found = look_up_from(caller, wanted);
  // Repeating the failed look-up leaves its message for dlerror().
  return found != nullptr ? found : wanted.in(RTLD_NEXT);
}

// Other preloaded libraries can stand between the caller and this one.
void* look_before_cuvet(const Lock&, const LoadedObject& caller, Wanted wanted) {
  void* found = nullptr;
  bool past_caller = false;
  find_object([&](const LoadedObject& object) {
    if (object.is_cuvet()) return true;
    if (past_caller) found = object.symbol(wanted.name, wanted.version);
    past_caller = past_caller || object == caller;
    return found != nullptr;
  });
  return found;
}

void* look_up(void* handle, Wanted wanted, const LoadedObject& caller) {
  if (handle == RTLD_NEXT) {
    void* found = look_before_cuvet(Lock(), caller, wanted);
    if (found == nullptr) return look_past_cuvet(caller, wanted);
    dlerror();  // A look-up that succeeds clears the message.
    return found;
  }
  void* found = wanted.in(handle);
  const bool may_be_hidden = is_export_stub(found) || (found == nullptr && handle == RTLD_DEFAULT);
  return may_be_hidden ? look_past_cuvet(caller, wanted) : found;
}

// The library of --split-gpu stands in for a function of the runtime or of NVML, if the look-up finds the real one. It
// is preloaded before this library, so looking past this one passes it too.
uint64_t look_up_mapped(const Frame& frame, Wanted wanted, void* mapped) {
  void* found = wanted.in(reinterpret_cast<void*>(frame.integers[0]));
  if (found == mapped) found = look_past_cuvet(object_at(Lock(), frame.return_address), wanted);
  return found != nullptr ? reinterpret_cast<uint64_t>(mapped) : 0;
}

// Answers a look-up of a CUDA function with a pointer that leads to a hook. Any other goes on to `real`.
Outcome answer_look_up(const Frame& frame, Wanted wanted, const void* real) {
  auto* handle = reinterpret_cast<void*>(frame.integers[0]);
  const Outcome untouched{.jump_to = real};
  if (!may_be_cuda_name(wanted.name)) return untouched;
  const Unsanitized unsanitized;
  give_way_if_profiler_asks(wanted.name);
  if (void* mapped = handle != RTLD_NEXT ? split_export(wanted.name) : nullptr)
    return {look_up_mapped(frame, wanted, mapped)};

  const trace::ExportSpec* known = find_export(wanted.name);
  const trace::LibraryFunction* of_library = known == nullptr ? find_library_function(wanted.name) : nullptr;
  if (known == nullptr && of_library == nullptr && !looks_like_driver_name(wanted.name)) return untouched;

  // Another interposer that asks for the next definition of its own export gets exactly that.
  const LoadedObject caller = object_at(Lock(), frame.return_address);
  if (handle == RTLD_NEXT && caller.symbol(wanted.name) != nullptr) return untouched;
  void* found = look_up(handle, wanted, caller);
  if (of_library != nullptr) {
    void* stub = stub_for_library_function(*of_library, found, caller);
    return stub == found ? untouched : Outcome{reinterpret_cast<uint64_t>(stub)};
  }
  const LoadedObject owner = object_at(Lock(), reinterpret_cast<uintptr_t>(found));
  if (known == nullptr && !is_driver(owner)) return untouched;
  // A function of another namespace is not hooked, since the recorder would ask the wrong driver about its handles.
  if (!owner) return {reinterpret_cast<uint64_t>(found)};
  const trace::FunctionSpec* function = known == nullptr ? nullptr : &trace::kFunctions[known->function];
  return {reinterpret_cast<uint64_t>(thunk_for(found, function, trace::Route::kDlsym, wanted.name))};
}

void note_opening(uint64_t path, uint64_t flags) {
  if ((flags & RTLD_DEEPBIND) != 0 && path != 0 && settings().trace_directory != nullptr)
    add_deep_bound_library(Lock(), reinterpret_cast<const char*>(path));
}

}  // namespace

Outcome cuvet_dlsym(uint32_t, const Frame* frame) {
  auto* handle = reinterpret_cast<void*>(frame->integers[0]);
  const auto* name = reinterpret_cast<const char*>(frame->integers[1]);
  const bool is_in_one_library = handle != RTLD_NEXT && handle != RTLD_DEFAULT;
  if (is_adapted_entry(name) && is_in_one_library) return {reinterpret_cast<uint64_t>(adapted_entry(handle, name))};
  if (is_nvtx_entry(name) && is_in_one_library) return {reinterpret_cast<uint64_t>(nvtx_entry(handle, name))};
  return answer_look_up(*frame, {name, nullptr}, reinterpret_cast<void*>(CUVET_NEXT(dlsym)));
}

Outcome cuvet_dlvsym(uint32_t, const Frame* frame) {
  const auto text = [&](size_t index) { return reinterpret_cast<const char*>(frame->integers[index]); };
  return answer_look_up(*frame, {text(1), text(2)}, reinterpret_cast<void*>(CUVET_NEXT(dlvsym)));
}

Outcome cuvet_dlopen(uint32_t, const Frame* frame) {
  note_opening(frame->integers[0], frame->integers[1]);
  return {.jump_to = reinterpret_cast<void*>(CUVET_NEXT(dlopen))};
}

Outcome cuvet_dlmopen(uint32_t, const Frame* frame) {
  if (static_cast<Lmid_t>(frame->integers[0]) == LM_ID_BASE) {
    note_opening(frame->integers[1], frame->integers[2]);
  } else if (settings().trace_directory != nullptr) {
    add_namespace(Lock());
  }
  return {.jump_to = reinterpret_cast<void*>(CUVET_NEXT(dlmopen))};
}

}  // namespace cuvet::interposer

// Programs find out where a library is installed by asking for the file that holds one of its functions.
extern "C" [[gnu::visibility("default")]] int dladdr(const void* address, Dl_info* info) noexcept {
  using namespace cuvet::interposer;
  const Hook* hook = hook_of_thunk(address);
  const bool is_start_of_stub = hook != nullptr && hook->real != nullptr && address == thunk_of(*hook);
  return CUVET_NEXT(dladdr)(is_start_of_stub ? hook->real : address, info);
}

extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  using namespace cuvet::interposer;
  const auto unloaded = [] {
    unsigned long long count = 0;
    dl_iterate_phdr([](dl_phdr_info* info, size_t,
                       void* out) { return *static_cast<unsigned long long*>(out) = info->dlpi_subs, 1; },
                    &count);
    return count;
  };
  write_blind_spots_now();
  const auto before = unloaded();
  const int result = CUVET_NEXT(dlclose)(handle);
  if (unloaded() != before) {
    unload_count.fetch_add(1);
    forget_unloaded();
  }
  return result;
}
