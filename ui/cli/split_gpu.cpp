#include "ui/cli/split_gpu.h"

#include <fmt/core.h>

#include <chrono>

#include "analyzer/toolchain/probes.h"
#include "ui/cli/commands.h"

namespace cuvet::cli {

void choose_gpu_to_split(std::map<std::string, std::string>& environment, int parts) {
  const auto visible = environment.extract("CUDA_VISIBLE_DEVICES");
  const std::string first = visible ? visible.mapped().substr(0, visible.mapped().find(',')) : "0";
  environment["CUVET_SPLIT_GPU"] = std::to_string(parts);
  environment["CUVET_SPLIT_OF"] = first.empty() ? "-1" : first;
  // Asking the driver takes a moment, and a single entry needs no asking.
  if (visible && visible.mapped() == first) return;
  const auto gpus = toolchain::probe_driver("libcuda.so.1", std::chrono::seconds(30)).gpus;
  if (gpus.size() > 1) {
    say(fmt::format("{} GPUs are visible; the first ({}) is split in {}, and the program does not see the others",
                    gpus.size(), gpus.front().name, parts));
  }
}

}  // namespace cuvet::cli
