#include "interposer/dispatch/hooks.h"

#include <algorithm>
#include <cstring>

#include "interposer/dispatch/small_getters.h"
#include "interposer/features/split_gpu.h"
#include "interposer/support/lock.h"
#include "interposer/support/table.h"
#include "interposer/writer/blind_spots.h"

namespace cuvet::interposer {

Hook hooks[kThunkCount];
std::atomic<const Hook*> hooks_of_exports[kFirstThunk];

namespace {

uint32_t hook_count;
Cache<uint32_t, kThunkCount> hook_numbers;
// One for each time that a driver was loaded at a new address. None is ever freed, since other threads point to them.
Vector<const Driver*> drivers;
std::atomic<bool> has_drivers;

bool describes(const Driver& driver, const LoadedObject& object) {
  return driver.object == object && reinterpret_cast<void*>(driver.get_current) == object.symbol("cuCtxGetCurrent");
}

// The driver behind `real`. That is the library that holds it, unless `real` is in another tool's shim.
const Driver* driver_of(const Lock&, const void* real) {
  LoadedObject object = object_at(reinterpret_cast<uintptr_t>(real));
  if (!is_driver(object)) object = find_object(is_driver);
  if (!object) return nullptr;
  for (const Driver* driver : drivers) {
    if (describes(*driver, object)) return driver;
  }
  auto* driver = map_zeroed<Driver>();
  if (driver == nullptr) return nullptr;
  *driver = functions_of_driver(object);
  if (const SplitLink* split = split_link()) split->show_parts(*driver);
  drivers.push(driver);
  has_drivers = true;
  return driver;
}

// A hook on another tool's shim stays in use after the driver behind it has been unloaded, and must stop pointing to
// that driver.
void forget_unloaded_drivers(const Lock&) {
  for (const Driver* driver : drivers) {
    const LoadedObject object = object_at(reinterpret_cast<uintptr_t>(driver->get_current));
    if (object && describes(*driver, object)) continue;
    for (Hook& hook : std::span(hooks, hook_count)) {
      if (hook.driver == driver) hook.driver = nullptr;
    }
  }
}

const Hook* with_driver(const Lock& lock, Hook& hook) {
  if (hook.driver == nullptr && hook.function != nullptr && hook.function->library == trace::Library::kDriver)
    hook.driver = driver_of(lock, hook.real);
  return &hook;
}

void summarize_function(Hook& hook) {
  using enum trace::CallClass;
  constexpr trace::CallClass kWork[] = {kLaunch, kCopy, kMemset, kRecordEvent, kWaitEvent};
  hook.is_work = std::ranges::find(kWork, hook.function->call_class) != std::end(kWork);
  hook.has_outputs = std::ranges::any_of(hook.function->fields, &trace::FieldSpec::is_output);
  const trace::FieldSpec* kernel = hook.function->field(trace::Role::kKernel);
  hook.kernel_argument = kernel != nullptr ? kernel->argument : trace::kNoArgument;
}

const Hook* bind(const void* real, const trace::FunctionSpec* function, trace::Route route, const char* name) {
  const Lock lock;
  const uint64_t key =
      mix(mix(reinterpret_cast<uintptr_t>(real), reinterpret_cast<uintptr_t>(function)), static_cast<uint64_t>(route));
  if (const uint32_t* number = hook_numbers.find(key)) return with_driver(lock, hooks[*number]);
  if (hook_count == kThunkCount) return note_out_of_hooks(lock), nullptr;
  Hook& hook = hooks[hook_count];
  hook = {.real = real, .function = function, .route = route, .small_getter = kSmallGetterCount, .number = hook_count};
  if (function == nullptr) {
    std::strncpy(hook.unknown_name, name, sizeof hook.unknown_name - 1);
  } else {
    hook.places = place_arguments(function->parameters);
    summarize_function(hook);
    if (!bind_to_split(hook)) bind_small_getter(lock, hook);
  }
  hook_numbers.set(key, hook_count++);
  return with_driver(lock, hook);
}

// A program can load several versions of a library such as NVRTC. The one that the caller was linked against is
// preferred.
void* find_real(const Lock&, const trace::ExportSpec& spec, uintptr_t return_address) {
  const LoadedObject caller = object_at(return_address);
  void* first = nullptr;
  void* linked = nullptr;
  bool past_cuvet = false;
  find_object([&](const LoadedObject& object) {
    if (!past_cuvet) return past_cuvet = object.is_cuvet(), false;
    // A second copy of this library would send the call straight back.
    void* found =
        std::string_view(object.soname()) == "libcuvet.so" ? nullptr : object.symbol(spec.symbol, spec.version);
    if (first == nullptr) first = found;
    if (found != nullptr && (spec.version == nullptr || caller.needs(object.soname()))) linked = found;
    return linked != nullptr;
  });
  return linked != nullptr ? linked : first;
}

}  // namespace

const Hook* resolve_export(uint32_t stub, uintptr_t caller) {
  struct CallSite {
    uint64_t key;
    const Hook* hook;
  };
  static thread_local CallSite recent[16];
  const trace::ExportSpec& spec = trace::kExports[stub];
  const uint64_t key = mix(mix(caller, stub), unload_count.load(std::memory_order_relaxed));
  CallSite& site = recent[key % std::size(recent)];
  if (site.key == key) return site.hook;

  void* real = find_real(Lock(), spec, caller);
  if (real == nullptr) return nullptr;
  const Hook* hook = bind(real, &trace::kFunctions[spec.function], trace::Route::kLinked, spec.symbol);
  if (hook == nullptr) {
    // Out of hooks: the call still has to reach the library.
    static thread_local Hook untraced;
    untraced = {real};
    return &untraced;
  }
  if (spec.version == nullptr) {
    hooks_of_exports[stub].store(hook, std::memory_order_release);
    std::atomic_ref(cuvet_shortcuts[stub]).store(small_getter_entry(*hook), std::memory_order_release);
  }
  site = {key, hook};
  return hook;
}

void* thunk_for(void* real, const trace::FunctionSpec* function, trace::Route route, const char* name) {
  const bool is_ours = hook_of_thunk(real) != nullptr || is_export_stub(real) || is_small_getter_entry(real);
  const Hook* hook = is_ours ? nullptr : bind(real, function, route, name);
  if (hook == nullptr) return real;
  const void* entry = small_getter_entry(*hook);
  return entry != nullptr ? const_cast<void*>(entry) : thunk_of(*hook);
}

void* thunk_for(const Lock& lock, const void* real, const trace::LibraryFunction& function,
                const LoadedObject& library) {
  const uint64_t key =
      mix(mix(reinterpret_cast<uintptr_t>(real), reinterpret_cast<uintptr_t>(&function)), library.base());
  if (const uint32_t* number = hook_numbers.find(key)) return thunk_of(hooks[*number]);
  if (hook_count == kThunkCount) return note_out_of_hooks(lock), nullptr;
  hooks[hook_count] = {.real = real,
                       .places = {.stack_words = function.stack_words},
                       .small_getter = kSmallGetterCount,
                       .number = hook_count,
                       .library_function = &function,
                       .library_base = library.base()};
  hook_numbers.set(key, hook_count);
  return thunk_of(hooks[hook_count++]);
}

const Hook* hook_of_thunk(const void* address) {
  const size_t number = (reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(cuvet_thunks)) / kStubSize;
  return number < kThunkCount ? &hooks[number] : nullptr;
}

bool is_export_stub(const void* address) {
  return static_cast<size_t>(static_cast<const char*>(address) - cuvet_exports) < trace::kExports.size() * kStubSize;
}

void forget_unloaded() {
  if (const SplitLink* split = split_link()) split->forget_addresses();
  if (has_drivers) forget_unloaded_drivers(Lock());
  for (size_t i = 0; i < trace::kExports.size(); ++i) {
    hooks_of_exports[i].store(nullptr, std::memory_order_relaxed);
    std::atomic_ref(cuvet_shortcuts[i]).store(nullptr, std::memory_order_relaxed);
  }
}

}  // namespace cuvet::interposer
