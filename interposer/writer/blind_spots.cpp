#include "interposer/writer/blind_spots.h"

namespace cuvet::interposer {
namespace {

Vector<char> deep_bound;  // paths, each ended by a zero
std::atomic<bool> has_any;

}  // namespace

void add_deep_bound_library(const Lock&, const char* path) {
  const size_t size = std::strlen(path) + 1;
  if (deep_bound.empty() || memmem(deep_bound.begin(), deep_bound.size(), path, size) == nullptr)
    deep_bound.append(path, size);
  has_any = true;
}

bool has_blind_spots() { return has_any.load(); }

void write_blind_spots(const Lock& lock, ProcessWriter& process) {
  const std::span<const char> names = deep_bound.view();
  for (size_t at = 0; at < names.size() && process.file.recording(); at += std::strlen(&names[at]) + 1) {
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
