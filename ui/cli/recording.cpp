#include "ui/cli/recording.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "ui/cli/commands.h"
#include "ui/cli/split_gpu.h"

namespace cuvet::cli {
namespace {

namespace fs = std::filesystem;
using Environment = std::map<std::string, std::string>;

constexpr int kMaxSimulatedDevices = 64;

// Returns a path to `folder` that is safe in LD_PRELOAD. The loader splits its lists at spaces, colons and semicolons,
// and expands `$`, so such a folder is reached through a symbolic link. The link is never removed, since a child may
// outlive this run.
std::string loadable(const fs::path& folder) {
  const auto is_plain = [](const std::string& path) { return path.find_first_of(" :;$") == std::string::npos; };
  if (is_plain(folder)) return folder;
  for (const char* base :
       std::initializer_list<const char*>{std::getenv("XDG_RUNTIME_DIR"), std::getenv("TMPDIR"), "/tmp"}) {
    if (base == nullptr || base[0] != '/' || !is_plain(base)) continue;
    const std::string own = fmt::format("{}/cuvet-links-{}", base, getuid());
    mkdir(own.c_str(), S_IRWXU);
    // Only we may write to the folder, or another user could choose what the program loads.
    struct stat status{};
    if (lstat(own.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != getuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
      continue;
    const std::string link = fmt::format("{}/{:x}", own, std::hash<std::string>()(folder));
    std::error_code ignored;
    fs::create_directory_symlink(folder, link, ignored);
    if (fs::read_symlink(link, ignored) == folder) return link;
  }
  throw trace::Error(fmt::format(
      "cannot preload from {}: the path has a space or a colon, and no link to it could be made", folder.string()));
}

void append_to(Environment& environment, const std::string& name, const std::string& piece) {
  std::string& list = environment[name];
  if (list.find(piece) == std::string::npos) list += (list.empty() ? "" : ":") + piece;
}

void add_cupti(Environment& environment, const std::string& library, bool gpu_timing, bool runtime_calls) {
  if (std::error_code ignored; !fs::exists(library, ignored))
    return say(fmt::format("{} are missing: this cuvet was built without CUPTI's header",
                           gpu_timing ? "GPU times" : "runtime calls"));
  append_to(environment, "LD_PRELOAD", library);
  if (runtime_calls) environment["CUVET_RUNTIME_CALLS"] = "1";
  if (!gpu_timing) environment["CUVET_GPU_TIMING"] = "0";
}

void turn_pools_off(Environment& environment) {
  environment["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1";
  environment["XLA_PYTHON_CLIENT_ALLOCATOR"] = "platform";
  // CuPy has no environment variable for this, so a start-up module switches its pools off when it is imported.
  const std::string folder = loadable(fs::path(own_library("cuvet/no-pools/sitecustomize.py")).parent_path());
  std::string& path = environment["PYTHONPATH"];
  path = path.empty() ? folder : folder + ":" + path;
}

// Open MPI forwards an environment variable to ranks on other hosts only if it is told to.
void pass_to_other_hosts(const std::vector<std::string>& command, Environment& environment) {
  const std::string program = fs::path(command.front()).filename();
  if (!program.starts_with("mpirun") && !program.starts_with("mpiexec") && program != "orterun") return;
  std::string names;
  for (const auto& [name, value] : environment) {
    const char* before = std::getenv(name.c_str());
    if (name.starts_with("CUVET_") || name == "LD_PRELOAD" || before == nullptr || before != value) names += ";" + name;
  }
  // Open MPI rejects mca_base_env_list together with -x, but accepts the internal list that --tune files fill.
  const bool uses_flag = std::ranges::find(command, "-x") != command.end();
  std::string& list = environment[uses_flag ? "OMPI_MCA_mca_base_env_list_internal" : "OMPI_MCA_mca_base_env_list"];
  list += list.empty() ? names.substr(1) : names;
}

}  // namespace

std::string own_library(const std::string& name) {
  std::error_code ignored;
  const fs::path path = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib" / name;
  if (!fs::exists(path, ignored))
    throw trace::Error(fmt::format("{} is missing; cuvet is not fully built or installed", path.string()));
  return path;
}

Recording::Recording(Arguments& arguments) {
  arguments.text("--trace", "DIR", directory_, "Where to record; %p, %h and %q{VAR} expand");
  arguments.number("--simulate", 1, kMaxSimulatedDevices, simulated_devices_,
                   "Run on the simulated driver with N devices");
  arguments.number("--split-gpu", 2, kMaxSplitParts, split_parts_, "Show one real GPU as N devices");
  arguments.flag("--sync-launches", sync_launches_, "Wait after each launch, so that a fault names its kernel");
  arguments.flag("--gpu-timing", gpu_timing_, "Record when kernels and copies really ran, through CUPTI");
  arguments.flag("--watch-host", watch_host_, "Catch the host's reads and writes of memory that the device is using");
  arguments.flag("--runtime-calls", runtime_calls_, "Also record the CUDA runtime's failed calls, through CUPTI");
  arguments.flag("--hash-buffers", hash_buffers_, "Record digests of each launch's memory, for `cuvet diff`");
  arguments.flag("--no-tensors", no_tensors_, "Do not follow the tensors inside caching allocators");
  arguments.flag("--no-pools", no_pools_, "Turn off the caching allocators of PyTorch, JAX and CuPy");
  arguments.flag("--no-python-stacks", no_python_stacks_, "Record native stacks only");
  arguments.size("--max-trace-size", max_trace_size_, "Stop recording a process at this size (default: 8GiB)");
  arguments.program(command_);
}

Environment Recording::environment(const TraceDirectory& directory) const {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '='))
      environment.try_emplace(std::string(*entry, static_cast<size_t>(equals - *entry)), equals + 1);
  }
  const std::string libraries = loadable(fs::path(own_library("libcuvet.so")).parent_path());
  if (split_parts_ != 0) {
    if (simulated_devices_ != 0)
      throw trace::Error("--split-gpu needs a real GPU, so it cannot be combined with --simulate");
    // It must come before the recorder, whose look-ups rely on that order.
    append_to(environment, "LD_PRELOAD",
              loadable(fs::path(own_library("cuvet/libcuvet_split.so")).parent_path()) + "/libcuvet_split.so");
    choose_gpu_to_split(environment, split_parts_);
  }
  append_to(environment, "LD_PRELOAD", libraries + "/libcuvet.so");
  // If another tool has set this variable, leave it. The recorder then intercepts that tool's library.
  environment.try_emplace("NVTX_INJECTION64_PATH", libraries + "/libcuvet.so");
  if (gpu_timing_ || runtime_calls_)
    add_cupti(environment, libraries + "/cuvet/libcuvet_cupti.so", gpu_timing_, runtime_calls_);
  if (watch_host_) {
    own_library("cuvet/libcuvet_watch.so");
    append_to(environment, "LD_PRELOAD", libraries + "/cuvet/libcuvet_watch.so");
  }
  append_to(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
  environment["CUVET_TRACE"] = directory.path();
  environment["CUVET_RUN"] = directory.run();
  if (sync_launches_) environment["CUVET_SYNC_LAUNCHES"] = "1";
  if (hash_buffers_) environment["CUVET_HASH_BUFFERS"] = "1";
  if (no_python_stacks_) environment["CUVET_PYTHON_STACKS"] = "0";
  if (max_trace_size_ != 0) environment["CUVET_MAX_TRACE_SIZE"] = std::to_string(max_trace_size_);
  if (no_tensors_) environment["CUVET_TENSORS"] = "0";
  if (no_pools_) turn_pools_off(environment);
  if (simulated_devices_ != 0) {
    const std::string folder = loadable(fs::path(own_library("cuvet/simulator/libcuda.so.1")).parent_path());
    std::string& path = environment["LD_LIBRARY_PATH"];
    path = path.empty() ? folder : folder + ":" + path;
    environment["CUVET_SIMULATOR"] = folder;
    environment["CUVET_SIMULATE"] = std::to_string(simulated_devices_);
  }
  pass_to_other_hosts(command_, environment);
  return environment;
}

Ended Recording::record(const TraceDirectory& directory, Supervisor& supervisor) const {
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment(directory)) entries.push_back(fmt::format("{}={}", name, value));
  const Ended ended = run_child(command_, entries, supervisor);
  if (ended.has_hung)
    say(fmt::format("{} was ended after waiting {} s with no progress", command_.front(), supervisor.hang_seconds()));
  if (ended.signal != 0)
    say(fmt::format("{} was killed by signal {} ({})", command_.front(), ended.signal, strsignal(ended.signal)));
  return ended;
}

std::string Recording::nothing_recorded() const {
  return fmt::format("no CUDA call was recorded: {} made none, found no driver, or is linked statically or setuid",
                     command_.front());
}

}  // namespace cuvet::cli
