#include "interposer/features/pieces/adapters.h"

#include <cstring>

#include "interposer/features/pieces/recording.h"
#include "interposer/support/loaded_objects.h"
#include "interposer/support/lock.h"

namespace cuvet::interposer {
namespace {

constexpr char kPyTorchEntry[] = "PyInit__C";
constexpr char kCuPyEntry[] = "PyInit_memory_hook";
constexpr char kNvtxExtensionEntry[] = "InitializeInjectionNvtxExtension";

}  // namespace

// The first letter is tested by hand, since a sanitizer uses dlsym before its strcmp works.
bool is_adapted_entry(const char* name) {
  if (name == nullptr || (name[0] != 'P' && name[0] != 'I')) return false;
  for (const char* entry : {kPyTorchEntry, kCuPyEntry, kNvtxExtensionEntry}) {
    if (std::strcmp(name, entry) == 0) return follows_pieces();
  }
  return false;
}

void* adapted_entry(void* handle, const char* name) {
  const Unsanitized unsanitized;
  const auto* library = static_cast<const link_map*>(handle);
  // Markers that go to another NVTX tool are left to it.
  if (std::strcmp(name, kNvtxExtensionEntry) == 0) {
    const bool is_ours = object_at(Lock(), reinterpret_cast<uintptr_t>(library->l_ld)).is_cuvet();
    return is_ours ? nvtx_memory_entry() : CUVET_NEXT(dlsym)(handle, name);
  }
  void* real = CUVET_NEXT(dlsym)(handle, name);
  if (real == nullptr) return nullptr;
  if (std::strstr(library->l_name, "/torch/_C.") != nullptr) return pytorch_entry(real);
  return std::strstr(library->l_name, "/cupy/cuda/memory_hook.") != nullptr ? cupy_entry(real) : real;
}

}  // namespace cuvet::interposer
