// Finds the functions of a PTX module without parsing their bodies.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace cuvet::kernels::ptx {

inline constexpr size_t kMaxDeviceFunctions = 200'000;

bool defines_kernel(std::string_view ptx, std::string_view kernel_name);
std::unordered_set<std::string_view> kernels_in(std::string_view ptx);

// Each text starts at the function's `.entry` or `.func` and runs to the end of the module.
struct ModuleIndex {
  std::string_view kernel;
  std::unordered_map<std::string_view, std::string_view> device_functions;
};

std::optional<ModuleIndex> index_module(std::string_view ptx, std::string_view kernel_name);

}  // namespace cuvet::kernels::ptx
