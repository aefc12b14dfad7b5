#include "analyzer/toolchain/doctor.h"

#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "analyzer/text/escape.h"
#include "analyzer/toolchain/disassembler.h"
#include "analyzer/toolchain/driver_checks.h"
#include "analyzer/toolchain/nvrtc_checks.h"
#include "analyzer/toolchain/toolkit_checks.h"

namespace cuvet::toolchain {
namespace {

namespace fs = std::filesystem;

// The name by which the interposer loads libunwind. It prefers a copy in the cuvet/ folder beside itself.
constexpr char kUnwinderLibrary[] = "libunwind-x86_64.so.8";

bool is_readable(const fs::path& path) { return access(path.c_str(), R_OK) == 0; }

Check check_system() {
  utsname system{};
  uname(&system);
  Check check{"system", fmt::format("{} {} on {}", system.sysname, system.release, system.machine)};
  check.facts.push_back({"glibc", gnu_get_libc_version()});
  return check;
}

Check check_cuvet(const fs::path& interposer, std::chrono::seconds limit) {
  Check check{"cuvet"};
  if (is_readable(interposer)) {
    check.facts.push_back({"interposer", interposer});
  } else {
    check.problems.push_back({Status::kProblem, "interposer-missing", "cannot read " + interposer.string(),
                              "build or install cuvet again, keeping bin/ and lib/ side by side"});
  }
  const fs::path bundled = interposer.parent_path() / "cuvet" / kUnwinderLibrary;
  const LibraryProbe unwinder = probe_library(is_readable(bundled) ? bundled.string() : kUnwinderLibrary, limit);
  if (!unwinder.path.empty()) {
    check.facts.push_back({"unwinder", unwinder.path});
  } else {
    check.problems.push_back(
        {Status::kProblem, "unwinder-missing",
         "libunwind does not load, so calls are recorded without stacks: " + unwinder.load_error + unwinder.breakdown,
         "install libunwind (libunwind8 on Debian and Ubuntu)"});
  }
  check.summary = check.problems.empty() ? "ready to record" : "incomplete";
  return check;
}

// Paths and environment variables can hold any bytes, while terminals and JSON need printable UTF-8.
void make_printable(Check& check) {
  const auto clean = [](std::string& text) { text = text::cleaned(text, 4096); };
  clean(check.summary);
  for (Fact& fact : check.facts) {
    for (std::string* text : {&fact.name, &fact.value}) clean(*text);
  }
  for (Problem& problem : check.problems) {
    for (std::string* text : {&problem.cause, &problem.fix, &problem.command}) clean(*text);
  }
}

}  // namespace

size_t Diagnosis::count(Status severity) const {
  size_t total = 0;
  for (const Check& check : checks) total += std::ranges::count(check.problems, severity, &Problem::severity);
  return total;
}

Diagnosis diagnose(const DoctorOptions& options) {
  const auto limit = options.time_limit;
  const Workshop workshop(limit);
  std::vector<Check> checks = {check_system()};
  const auto append = [&](const std::vector<Check>& more) { checks.insert(checks.end(), more.begin(), more.end()); };
  if (!options.interposer.empty()) checks.push_back(check_cuvet(options.interposer, limit));

  const DriverProbe driver = probe_driver(kDriverLibrary, limit);
  checks.push_back(check_driver(driver, read_start("/proc/driver/nvidia/version")));
  check_unversioned_driver(driver, limit, checks.back());
  checks.push_back(check_gpus(driver));

  const std::vector<HostCompiler> compilers = installed_host_compilers(workshop);
  checks.push_back(check_host_compilers(compilers));
  const std::vector<Toolkit> toolkits = find_toolkits(options, workshop);
  append(check_toolkits(toolkits, options.host_compiler, compilers, driver, workshop));
  if (auto hpc = check_hpc_compiler(workshop)) checks.push_back(std::move(*hpc));

  std::vector<Found> roots;
  roots.reserve(toolkits.size());
  for (const Toolkit& toolkit : toolkits) roots.push_back({toolkit.root, toolkit.nvcc.origin, toolkit.nvcc.is_in_use});
  append(check_nvrtcs(find_nvrtcs(options, roots), driver, limit));
  checks.push_back(check_disassembler(workshop));

  std::ranges::for_each(checks, make_printable);
  return {std::move(checks)};
}

}  // namespace cuvet::toolchain
