// How a process learns its place in a job from the variables of a launcher such as mpirun. The recorder uses this too,
// so it allocates nothing.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace cuvet::trace {

inline constexpr char kRankProperty[] = "rank";
inline constexpr char kWorldSizeProperty[] = "world_size";
inline constexpr char kJobProperty[] = "job";  // a hash of the launcher's variables for the job
inline constexpr char kIgnoredVariableProperty[] = "ignored_variable";

inline constexpr uint32_t kLargestJob = uint32_t{1} << 22;

struct Launcher {
  const char* rank;
  const char* size[2];
  const char* job[4];           // together, these are the same on all ranks of one job and on no others
  const char* size_only_under;  // without this variable, the size is not that of a running job
};

// A launcher that runs inside another comes before it.
inline constexpr Launcher kLaunchers[] = {
    {"RANK", {"WORLD_SIZE"}, {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "SLURM_JOB_ID"}},
    {"OMPI_COMM_WORLD_RANK", {"OMPI_COMM_WORLD_SIZE"}, {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    {"PMIX_RANK", {"SLURM_STEP_NUM_TASKS"}, {"PMIX_NAMESPACE"}},
    {"PMI_RANK", {"PMI_SIZE"}, {"PMI_JOBID", "PMI_SIZE", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
    // A batch script is rank 0 of as many tasks as it has reserved, though it starts none until it calls srun.
    {"SLURM_PROCID", {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}, {"SLURM_JOB_ID", "SLURM_STEP_ID"}, "SLURM_STEP_ID"},
};

// Empty unless the whole text is a number from `least` to `most`.
inline std::optional<uint32_t> number_between(std::string_view text, uint32_t least, uint32_t most) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most) return std::nullopt;
  return number;
}

inline std::optional<uint32_t> parse_rank(std::string_view text) { return number_between(text, 0, kLargestJob - 1); }

inline std::optional<uint32_t> parse_world_size(std::string_view text, uint32_t rank) {
  return number_between(text, rank + 1, kLargestJob);
}

struct PlaceInJob {
  const Launcher* launcher = nullptr;  // null if the process is no rank of a job
  uint32_t rank = 0;
  uint32_t size = 0;              // 0 if the launcher does not say
  const char* ignored = nullptr;  // a variable whose value cannot be right
};

inline PlaceInJob own_place_in_job() {
  const auto value_of = [](const char* name) {
    const char* value = name == nullptr ? nullptr : std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  PlaceInJob place;
  for (const Launcher& launcher : kLaunchers) {
    if (value_of(launcher.rank).empty()) continue;
    const std::optional<uint32_t> rank = parse_rank(value_of(launcher.rank));
    if (!rank) {
      place.ignored = launcher.rank;
      continue;
    }
    place.launcher = &launcher;
    place.rank = *rank;
    const char* size = launcher.size[value_of(launcher.size[0]).empty() ? 1 : 0];
    const bool is_running_job = launcher.size_only_under == nullptr || !value_of(launcher.size_only_under).empty();
    if (value_of(size).empty() || !is_running_job) break;
    place.size = parse_world_size(value_of(size), *rank).value_or(0);
    if (place.size == 0) place.ignored = size;
    break;
  }
  return place;
}

}  // namespace cuvet::trace
