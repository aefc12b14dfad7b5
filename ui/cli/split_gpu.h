// The launcher's side of --split-gpu.
#pragma once

#include <map>
#include <string>

namespace cuvet::cli {

inline constexpr int kMaxSplitParts = 16;

// Tells the library to split the first visible GPU, and says so if there are others. CUDA_VISIBLE_DEVICES is taken out
// of the environment, since from here on it chooses among the parts.
void choose_gpu_to_split(std::map<std::string, std::string>& environment, int parts);

}  // namespace cuvet::cli
