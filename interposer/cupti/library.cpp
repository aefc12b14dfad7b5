#include "interposer/cupti/library.h"

#include <cstdlib>

#include "interposer/support/text.h"

namespace cuvet::interposer {
namespace {

// This library stands in for some of CUPTI's functions, but not for this one.
constexpr char kTelltale[] = "cuptiActivityGetNextRecord";

LoadedObject loaded_cupti() {
  return find_object([](const LoadedObject& object) { return object.symbol(kTelltale) != nullptr; });
}

LoadedObject open_cupti(const char* path) {
  void* handle = open_library(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  const link_map* map = nullptr;
  if (handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0)
    return object_at(reinterpret_cast<uintptr_t>(map->l_ld));
  dlerror();  // the program must not find our failure there
  return {};
}

LoadedObject find_cupti() {
  if (const char* chosen = std::getenv("CUVET_CUPTI")) return open_cupti(chosen);
  if (const LoadedObject loaded = loaded_cupti()) return loaded;
  for (const char* name : {"libcupti.so.13", "libcupti.so.12", "libcupti.so"}) {
    if (const LoadedObject found = open_cupti(name)) return found;
  }
  for (const char* root : std::initializer_list<const char*>{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
                                                             std::getenv("CONDA_PREFIX"), "/usr/local/cuda"}) {
    if (root == nullptr) continue;
    for (const char* folder : {"/extras/CUPTI/lib64", "/lib64", "/lib"}) {
      if (const LoadedObject found = open_cupti((Text() << root << folder << "/libcupti.so").c_str())) return found;
    }
  }
  return {};
}

}  // namespace

bool load_cupti(Cupti& cupti) {
  const LoadedObject library = find_cupti();
  const auto bind = [&]<class Function>(Function& function, const char* name) {
    return (function = reinterpret_cast<Function>(library.symbol(name))) != nullptr;
  };
  // CUPTI keeps pointers into this library and threads of its own, so the program must not be able to unload it.
  return library && (library.path()[0] == 0 || open_cupti(library.path())) && bind(cupti.subscribe, "cuptiSubscribe") &&
         bind(cupti.unsubscribe, "cuptiUnsubscribe") && bind(cupti.enable_callback, "cuptiEnableCallback") &&
         bind(cupti.callback_name, "cuptiGetCallbackName") && bind(cupti.result_string, "cuptiGetResultString") &&
         bind(cupti.timestamp, "cuptiGetTimestamp") && bind(cupti.register_buffers, "cuptiActivityRegisterCallbacks") &&
         bind(cupti.enable, "cuptiActivityEnable") && bind(cupti.disable, "cuptiActivityDisable") &&
         bind(cupti.flush, "cuptiActivityFlushAll") && bind(cupti.next_record, kTelltale) &&
         bind(cupti.dropped_records, "cuptiActivityGetNumDroppedRecords");
}

void* real_cupti_function(const char* name, const void* caller) {
  // With several copies loaded, a caller means itself or the one that it was linked against.
  const LoadedObject from = object_at(reinterpret_cast<uintptr_t>(caller));
  LoadedObject library = find_object([&](const LoadedObject& object) {
    return object.symbol(kTelltale) != nullptr && (object == from || (from && from.needs(object.soname())));
  });
  if (!library) library = loaded_cupti();
  return library ? library.symbol(name) : nullptr;
}

}  // namespace cuvet::interposer
