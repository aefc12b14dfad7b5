#include "interposer/dispatch/imports.h"

#include "interposer/dispatch/hooks.h"
#include "interposer/features/libraries/table.h"
#include "interposer/support/mappings.h"
#include "interposer/support/settings.h"
#include "interposer/writer/blind_spots.h"

namespace cuvet::interposer {
namespace {

// Most processes never load such a library, and must not pay for the lock and its fork handlers.
std::atomic<bool> has_seen_library;

// Null if the function is not its library's own, as when another tool stands in front of it.
void* stub_of(const Lock& lock, const trace::LibraryFunction& function, const void* real) {
  const LoadedObject owner = object_at(reinterpret_cast<uintptr_t>(real));
  if (!is_library_of(function, owner) || owner.symbol(function.symbol) != real) return nullptr;
  return thunk_for(lock, real, function, owner);
}

void note_unhooked(const Lock& lock, const trace::LibraryFunction& function) {
  if (function.purpose == trace::Purpose::kDestroy) note_unseen_handle_release(lock);
}

// The function that the loader would bind a lazy import to at its first call, or null if that is in any doubt.
const void* future_binding(const Lock&, const LoadedObject& importer, const Import& import) {
  const char* version = importer.needed_version(import.symbol_index);
  const void* first = nullptr;
  bool is_needed = false;
  size_t definitions = 0;
  find_object([&](const LoadedObject& object) {
    const void* found = object.symbol(import.name, version);
    if (found != nullptr && definitions++ == 0) first = found, is_needed = importer.needs(object.soname());
    return false;
  });
  // The program itself takes the first definition. Which one a library takes depends on how it was opened.
  const bool is_program = importer.path()[0] == 0;
  return is_needed && (definitions == 1 || is_program) ? first : nullptr;
}

// The loader makes most tables of imports read-only once it has filled them in.
class SlotWriter {
 public:
  bool write(const Lock& lock, void** slot, void* value) {
    const auto address = reinterpret_cast<uintptr_t>(slot);
    if (!mapping_.range.holds(address)) mapping_ = mapping_at(lock, address);
    void* page = reinterpret_cast<void*>(address & ~(kPageSize - 1));
    if (!mapping_.is_accessible || mapping_.is_executable || address % sizeof value != 0) return false;
    if (!mapping_.is_writable && mprotect(page, kPageSize, PROT_READ | PROT_WRITE) != 0) return false;
    std::atomic_ref(*slot).store(value, std::memory_order_release);
    if (!mapping_.is_writable) mprotect(page, kPageSize, PROT_READ);
    return true;
  }

 private:
  Mapping mapping_;
};

void hook_imports(const Lock& lock, const LoadedObject& object) {
  // The calls that one library makes of another are its own business, and are covered by the call that it serves.
  if (is_library_name(object.soname())) return;
  SlotWriter writer;
  object.for_each_import([&](const Import& import) {
    const trace::LibraryFunction* function = find_library_function(import.name);
    if (function == nullptr) return;
    const void* real = std::atomic_ref(*import.slot).load(std::memory_order_relaxed);
    if (real == nullptr || hook_of_thunk(real) != nullptr) return;
    if (import.may_be_lazy && object.segment_of(reinterpret_cast<uintptr_t>(real)) != nullptr)
      real = future_binding(lock, object, import);
    void* stub = real == nullptr ? nullptr : stub_of(lock, *function, real);
    if (stub == nullptr || !writer.write(lock, import.slot, stub)) note_unhooked(lock, *function);
  });
}

bool is_or_needs_library(const LoadedObject& object) {
  return is_library_name(object.soname()) || object.needs_any(is_library_name);
}

[[gnu::constructor]] void hook_first_objects() {
  if (settings().trace_directory == nullptr) return;
  const Unsanitized unsanitized;
  cuvet_hooks_imports = true;
  if (!find_object(is_or_needs_library)) return;
  has_seen_library = true;
  const Lock lock;
  find_object([&](const LoadedObject& object) { return hook_imports(lock, object), false; });
}

}  // namespace

void cuvet_object_starts(uintptr_t address) {
  const KeepErrno keep;
  const Unsanitized unsanitized;
  const LoadedObject object = object_at(address);
  if (is_or_needs_library(object)) has_seen_library = true;
  if (has_seen_library && object) hook_imports(Lock(), object);
}

void* stub_for_library_function(const trace::LibraryFunction& function, void* real, const LoadedObject& caller) {
  if (real == nullptr || !cuvet_hooks_imports || is_library_name(caller.soname())) return real;
  const Lock lock;
  void* stub = stub_of(lock, function, real);
  if (stub == nullptr) note_unhooked(lock, function);
  return stub != nullptr ? stub : real;
}

}  // namespace cuvet::interposer
