#include "interposer/writer/blind_spots.h"

#include <utility>

#include "interposer/support/mappings.h"

namespace cuvet::interposer {
namespace {

Vector<char> deep_bound;  // paths, each ended by a zero
bool has_namespaces;
bool has_new_namespace;
bool is_out_of_hooks;
bool misses_handle_releases;
std::atomic<bool> has_any;

// The loader lists only the objects of the caller's own namespace, whereas the kernel lists every mapped file.
bool is_driver_elsewhere(const Mapping& mapping, uintptr_t) {
  return std::strstr(mapping.path, "/libcuda.so") != nullptr && mapping.is_executable &&
         !object_at(mapping.range.begin);
}

}  // namespace

void add_deep_bound_library(const Lock&, const char* path) {
  const size_t size = std::strlen(path) + 1;
  if (deep_bound.empty() || memmem(deep_bound.begin(), deep_bound.size(), path, size) == nullptr)
    deep_bound.append(path, size);
  has_any = true;
}

void add_namespace(const Lock&) { has_any = has_namespaces = has_new_namespace = true; }

bool has_driver_in_other_namespace(const Lock& lock) {
  return has_namespaces && find_mapping(lock, is_driver_elsewhere).is_executable;
}

void note_out_of_hooks(const Lock& lock) {
  has_any = is_out_of_hooks = true;
  if (ProcessWriter* process = per_process.process.load()) write_blind_spots(lock, *process);
}

void note_unseen_handle_release(const Lock&) { has_any = misses_handle_releases = true; }

bool has_blind_spots() { return has_any.load(); }

void write_blind_spots(const Lock& lock, ProcessWriter& process, bool is_last_chance) {
  if (!process.file.recording()) return;
  if (is_out_of_hooks) process.definitions.gap(lock, trace::GapKind::kOutOfHooks, "");
  if (misses_handle_releases) process.definitions.gap(lock, trace::GapKind::kUnseenHandleRelease, "");
  if ((std::exchange(has_new_namespace, false) || is_last_chance) && has_driver_in_other_namespace(lock))
    process.definitions.gap(lock, trace::GapKind::kOtherNamespace, "");
  const std::span<const char> names = deep_bound.view();
  for (size_t at = 0; at < names.size(); at += std::strlen(&names[at]) + 1) {
    const char* slash = std::strrchr(&names[at], '/');
    const std::string_view name = slash == nullptr ? &names[at] : slash + 1;
    const LoadedObject object = find_object([&](const LoadedObject& loaded) {
      return loaded.soname() == name || std::string_view(loaded.path()).ends_with((ShortText() << "/" << name).view());
    });
    if (object && !is_driver(object)) {
      process.definitions.gap(lock, trace::GapKind::kDeepBind, name, process.definitions.module(lock, object));
    }
  }
}

}  // namespace cuvet::interposer
