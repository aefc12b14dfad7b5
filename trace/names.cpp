#include "trace/names.h"

#include <algorithm>
#include <bit>

namespace cuvet::trace {
namespace {

template <class T>
const T* find_named(std::span<const T> table, std::string_view name) {
  const auto found = std::ranges::lower_bound(table, name, {}, [](const T& row) { return std::string_view(row.name); });
  return found != table.end() && name == found->name ? &*found : nullptr;
}

const char* name_in(const ConstantSet* set, int64_t value) {
  if (set == nullptr) return nullptr;
  const auto found = std::ranges::find(set->constants, value, &Constant::value);
  return found == set->constants.end() ? nullptr : found->name;
}

}  // namespace

const ConstantSet* find_constants(std::string_view type) { return find_named(kConstantSets, type); }
const StructLayout* find_struct(std::string_view type) { return find_named(kStructLayouts, type); }

std::string constant_name(std::string_view type, int64_t value) {
  const char* name = name_in(find_constants(type), value);
  return name != nullptr ? name : std::to_string(value);
}

std::string flag_names(std::string_view type, uint64_t value) {
  if (value == 0) return constant_name(type, 0);
  std::string names;
  for (uint64_t rest = value; rest != 0; rest &= rest - 1) {
    names +=
        (names.empty() ? "" : "|") + constant_name(type, static_cast<int64_t>(uint64_t{1} << std::countr_zero(rest)));
  }
  return names;
}

std::string result_name(Library library, uint32_t result) {
  switch (library) {
    case Library::kNvrtc: return constant_name("nvrtcResult", result);
    case Library::kJitLink: return constant_name("nvJitLinkResult", result);
    // The runtime's calls are recorded with this result only.
    case Library::kRuntime: return "cudaErrorCudartUnloading";
    // Only calls that succeed are recorded.
    case Library::kGpuLibrary: return "success";
    case Library::kRuntimeByCupti: return constant_name("cudaError", result);
    case Library::kCompiler:
      return result > 255 ? "signal " + std::to_string(result >> 8) : "exit status " + std::to_string(result);
    default: return constant_name("CUresult", result);
  }
}

}  // namespace cuvet::trace
