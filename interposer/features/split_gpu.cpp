#include "interposer/features/split_gpu.h"

#include "interposer/features/state.h"
#include "interposer/support/settings.h"

namespace cuvet::interposer {

const SplitLink* split_link() { return static_cast<const SplitLink*>(settings().split_link); }

void* split_export(const char* name) {
  // A sanitizer looks up cuserid before the settings can be read, so the name is tested first.
  const std::string_view wanted = name;
  const bool may_be_mapped = wanted.starts_with("cuda") || wanted.starts_with("nvml");
  return may_be_mapped && split_link() != nullptr ? split_link()->exported_function(name) : nullptr;
}

bool bind_to_split(Hook& hook) {
  const void* mapped = split_link() != nullptr ? split_link()->driver_function(hook.function->symbol) : nullptr;
  if (mapped != nullptr) hook.real = mapped;
  return hook.is_split = mapped != nullptr;
}

void note_split_caller(uintptr_t return_address) {
  const KeepErrno keep;
  const char* unsplit = split_link()->note_caller(return_address);
  Thread* thread = unsplit != nullptr ? recording_thread() : nullptr;
  if (thread != nullptr) thread->process().definitions.gap(Lock(), trace::GapKind::kNotSplit, unsplit);
}

}  // namespace cuvet::interposer
