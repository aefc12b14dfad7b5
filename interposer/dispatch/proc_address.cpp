#include "interposer/dispatch/proc_address.h"

#include <algorithm>
#include <string_view>

namespace cuvet::interposer {
namespace {

// Finds the function that cuGetProcAddress hands out for this name: the newest ABI up to `version`, in its per-thread
// form if that is wanted and exists.
const trace::FunctionSpec* select_abi(std::string_view name, int version, bool per_thread) {
  const auto name_of = [](const trace::FunctionSpec& function) { return std::string_view(function.name); };
  const trace::FunctionSpec* newest[2] = {};
  for (const auto& function : std::ranges::equal_range(trace::kFunctions, name, {}, name_of)) {
    if (function.version <= version) newest[function.per_thread ? 1 : 0] = &function;
  }
  return per_thread && newest[1] != nullptr ? newest[1] : newest[0];
}

// The program asked for a version newer than this build, which may have a signature that we do not know. If the driver
// gives the same pointer for the version that we know, the signature has not changed.
bool same_in_known_version(const Hook& hook, const Frame& frame, const void* handed_out) {
  void* known = nullptr;
  Frame again = frame;
  again.integers[1] = reinterpret_cast<uint64_t>(&known);
  again.integers[2] = static_cast<uint64_t>(trace::kToolkitVersion);
  again.integers[4] = 0;
  return static_cast<int>(hook.invoke(again)) == CUDA_SUCCESS && known == handed_out;
}

}  // namespace

void wrap_proc_address(const Hook& hook, const Frame& frame) {
  const auto* name = reinterpret_cast<const char*>(frame.integers[0]);
  auto** pointer = reinterpret_cast<void**>(frame.integers[1]);
  if (name == nullptr || pointer == nullptr || *pointer == nullptr) return;
  const auto version = static_cast<int>(frame.integers[2]);
  const bool per_thread = (frame.integers[3] & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;
  const trace::FunctionSpec* function = select_abi(name, version, per_thread);
  if (function != nullptr && version > trace::kToolkitVersion && !same_in_known_version(hook, frame, *pointer)) {
    function = nullptr;
  }
  *pointer = thunk_for(*pointer, function, trace::Route::kProcAddress, name);
}

}  // namespace cuvet::interposer
