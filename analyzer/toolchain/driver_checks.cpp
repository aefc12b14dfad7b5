#include "analyzer/toolchain/driver_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "analyzer/toolchain/discovery.h"

namespace cuvet::toolchain {
namespace {

constexpr int kStubLibrary = 34;
constexpr int kNoDevice = 100;

struct StartFailure {
  int result;
  const char *name, *cause, *fix;
};

constexpr auto kStartFailures = std::to_array<StartFailure>({
    {802, "system-not-ready", "a service that this system's GPUs need is not running",
     "on a machine with NVSwitch, start nvidia-fabricmanager, in the same version as the driver"},
    {803, "driver-mismatch", "libcuda and the kernel module come from different driver versions",
     "reboot if the driver was just updated; otherwise take the other libcuda, often in a compat folder, off the "
     "library path"},
    {804, "forward-compatibility", "this is a forward-compatibility libcuda, which does not support these GPUs",
     "take the toolkit's compat folder off the library path, or update the host's driver"},
});

// A stub from before CUDA 11 returns -1, since CUDA_ERROR_STUB_LIBRARY did not exist yet.
bool is_stub(const DriverProbe& probe) { return probe.result == kStubLibrary || probe.result == -1; }

Problem stub_problem(const DriverProbe& stub, Status severity, std::string_view effect) {
  const std::filesystem::path path = stub.path;
  return {severity, "stub-driver",
          fmt::format("{} is the toolkit's stub, which is only for linking: {}", stub.path, effect),
          fmt::format("take {} out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, and give it only to the linker (-L or "
                      "LIBRARY_PATH); if the stub was copied or linked there, remove it",
                      path.parent_path().string())};
}

Problem start_problem(const DriverProbe& driver) {
  const std::string failure = fmt::format("{} failed with {} ({})", driver.failed_call,
                                          driver.result_name.empty() ? "an error" : driver.result_name, driver.result);
  const auto known = std::ranges::find(kStartFailures, driver.result, &StartFailure::result);
  if (known != kStartFailures.end()) return {Status::kProblem, known->name, failure + ": " + known->cause, known->fix};
  return {Status::kProblem, "driver-failed", failure,
          "check that nvidia-smi works, that the nvidia_uvm module is loaded and that you may open /dev/nvidia*; "
          "dmesg may say more"};
}

// The first word that is a version, as in "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.65.06  Sun ...".
std::string module_version(std::string_view text) {
  const auto words = text::split(text::take_line(text), ' ');
  const auto word = std::ranges::find_if(words, [](const std::string& w) { return Version::parse(w).has_value(); });
  return word == words.end() ? "loaded" : *word;
}

}  // namespace

Check check_driver(const DriverProbe& driver, std::string_view kernel_module) {
  Check check{"driver", "not usable"};
  if (!driver.path.empty()) check.facts.push_back({"library", resolved(driver.path)});
  if (!kernel_module.empty()) check.facts.push_back({"kernel module", module_version(kernel_module)});

  if (driver.is_missing && kernel_module.empty()) {
    check.summary = fmt::format("no {}; `cuvet run --simulate N` and the analysis of traces need none", kDriverLibrary);
    check.is_present = false;
  } else if (driver.is_missing) {
    check.problems.push_back({Status::kWarning, "driver-library-missing",
                              fmt::format("NVIDIA's kernel module is loaded, but there is no {}", kDriverLibrary),
                              "to use the GPUs, install the driver's libraries, or start the container with --gpus"});
  } else if (!driver.load_error.empty()) {
    check.problems.push_back({Status::kProblem, "driver-unloadable", "the driver does not load: " + driver.load_error,
                              "reinstall the driver, or take the damaged copy off the library path"});
  } else if (!driver.breakdown.empty()) {
    check.problems.push_back({Status::kProblem, "driver-broken", "the driver " + driver.breakdown,
                              "look for Xid errors in dmesg, then reboot or reinstall the driver; if it is only slow, "
                              "raise --time-limit"});
  } else if (is_stub(driver)) {
    check.problems.push_back(stub_problem(driver, Status::kProblem, "every CUDA call fails"));
  } else if (driver.result != 0 && driver.result != kNoDevice) {
    check.problems.push_back(start_problem(driver));
  } else {
    check.summary = driver.cuda_version ? "supports CUDA " + driver.cuda_version->text() : "of an unknown version";
  }
  return check;
}

Check check_gpus(const DriverProbe& driver) {
  const size_t count = driver.gpus.size();
  Check check{"gpus", count == 0 ? "none" : fmt::format("{} visible", count), count > 0};
  for (size_t index = 0; index < count; ++index) {
    const Gpu& gpu = driver.gpus[index];
    check.facts.push_back({fmt::format("device {}", index),
                           fmt::format("{}, sm_{}, {} MiB", gpu.name, gpu.architecture, gpu.memory >> 20)});
  }
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    check.facts.push_back({"CUDA_VISIBLE_DEVICES", text::shell_word(visible)});
  }
  return check;
}

void check_unversioned_driver(const DriverProbe& driver, std::chrono::seconds limit, Check& check) {
  if (is_stub(driver) || !driver.breakdown.empty()) return;
  // Starting a real driver takes seconds, so libcuda.so is started only if it is not the file that was already tried.
  const std::string path = probe_library("libcuda.so", limit).path;
  if (path.empty() || resolved(path) == resolved(driver.path)) return;
  if (const DriverProbe other = probe_driver(path, limit); is_stub(other)) {
    check.problems.push_back(stub_problem(other, Status::kWarning, "programs that load the driver by that name fail"));
  }
}

}  // namespace cuvet::toolchain
