#include "analyzer/toolchain/toolkit_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "analyzer/toolchain/compatibility.h"
#include "analyzer/toolchain/releases.h"
#include "analyzer/toolchain/test_compile.h"

namespace cuvet::toolchain {
namespace {

namespace fs = std::filesystem;

// Debian's nvcc is a wrapper script whose path does not show where the toolkit is, so we ask nvcc with a dry run.
fs::path root_of(const fs::path& nvcc, const Workshop& workshop) {
  fs::path folder = resolved(nvcc).parent_path();
  if (read_start(nvcc).starts_with("#!")) {
    const std::string output = workshop.run({nvcc, "--dryrun", "-E", workshop.write("empty.cu", "")}).output;
    std::string_view here = text::after(output, "#$ _HERE_=");
    if (!here.empty()) folder = resolved(text::take_line(here));
  }
  return folder.parent_path();
}

// The newest major versions of the host compilers that a toolkit accepts, where known.
struct HostLimits {
  std::optional<int> gcc, clang;

  bool exclude(const HostCompiler& compiler) const {
    const std::optional<int> limit = compiler.is_clang ? clang : gcc;
    return limit && compiler.version.major > *limit;
  }
};

// The limits can change in a patch release. They are therefore read from the header that enforces them, and our table
// of releases is only the fallback.
HostLimits host_limits(const fs::path& root, Version version) {
  HostLimits limits;
  if (const Release* release = find_release(version)) limits = {release->newest_gcc, release->newest_clang};
  std::string header = read_start(root / "include/crt/host_config.h");
  if (header.empty()) header = read_start(root / "targets/x86_64-linux/include/crt/host_config.h");
  if (const auto newest = text::leading_number(text::after(header, "gcc versions later than "))) limits.gcc = newest;
  if (const auto refused = text::leading_number(text::after(header, "! clang version must be less than ")))
    limits.clang = *refused - 1;
  return limits;
}

std::vector<int> listed_architectures(const std::string& nvcc, const Workshop& workshop) {
  std::vector<int> architectures;
  for (const std::string& line : text::split(workshop.run({nvcc, "--list-gpu-arch"}).output, '\n')) {
    if (const auto number = text::leading_number(text::after(line, "compute_"))) architectures.push_back(*number);
  }
  return architectures;
}

// Turns general advice about the host compiler into advice that was tried on this machine.
void try_fixes(std::vector<std::string> command, const HostLimits& limits, const std::vector<HostCompiler>& installed,
               const Workshop& workshop, std::vector<Problem>& problems) {
  const std::string nvcc = command.front();
  if (problems.back().name == "host-compiler-unsupported") {
    // Users and build systems often silence this error with the flag below, so also report what fails then.
    command.emplace_back("-allow-unsupported-compiler");
    auto overridden = test_compile(command, ".cu", workshop);
    if (overridden && overridden->name != problems.back().name) problems.push_back(std::move(*overridden));
  }
  const auto works = std::ranges::find_if(installed, [&](const HostCompiler& compiler) {
    return !limits.exclude(compiler) && !test_compile({nvcc, "-ccbin", compiler.path}, ".cu", workshop);
  });
  if (works == installed.end()) return;
  const std::string path = text::shell_word(works->path);
  for (Problem& problem : problems) {
    problem.fix =
        fmt::format("pass `-ccbin {}` to nvcc (in CMake, CMAKE_CUDA_HOST_COMPILER): the test compiles with it", path);
  }
}

Check check_toolkit(const Toolkit& toolkit, const fs::path& host_compiler, const std::vector<HostCompiler>& installed,
                    const DriverProbe& driver, const Workshop& workshop) {
  const std::string nvcc = toolkit.nvcc.path;
  Check check{"toolkit", "not usable"};
  check.facts = {
      {"nvcc", nvcc}, {"found through", toolkit.nvcc.origin}, {"in use", toolkit.nvcc.is_in_use ? "yes" : "no"}};
  const ChildResult banner = workshop.run({nvcc, "--version"});
  const auto version = Version::parse(text::after(banner.output, "release "));
  if (!version) {
    Problem problem = problem_in_run({nvcc, "--version"}, banner, workshop);
    problem.cause = fmt::format("nvcc {} and gave no version", banner.what_happened());
    problem.fix = "reinstall this toolkit, or name another: the folder that holds bin/nvcc";
    check.problems.push_back(std::move(problem));
    return check;
  }
  check.summary = fmt::format("CUDA {} in {}", version->text(), toolkit.root.string());

  std::vector<std::string> command = {nvcc};
  if (!host_compiler.empty()) command.insert(command.end(), {"-ccbin", host_compiler});
  for (const char* variable : {"NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (const std::string value = environment(variable); !value.empty()) check.facts.push_back({variable, value});
  }
  const auto host = identify_host_compiler(command, workshop);
  if (host) check.facts.push_back({"host compiler", host->description()});
  const HostLimits limits = host_limits(toolkit.root, *version);
  if (limits.gcc) check.facts.push_back({"newest GCC supported", std::to_string(*limits.gcc)});
  if (limits.clang) check.facts.push_back({"newest Clang supported", std::to_string(*limits.clang)});

  auto failure = test_compile(command, ".cu", workshop);
  check.facts.push_back({"test compile", failure ? "failed" : "passed"});
  if (failure) {
    check.problems.push_back(std::move(*failure));
    if (check.problems.back().name.starts_with("host-"))
      try_fixes(command, limits, installed, workshop, check.problems);
  } else if (host && limits.exclude(*host)) {
    check.problems.push_back({Status::kWarning, "host-compiler-unsupported",
                              "the test compiles, but the host compiler is newer than this toolkit supports",
                              "if other code fails in system headers, choose an older one with `nvcc -ccbin PATH`"});
  }
  check_compatibility(*version, listed_architectures(nvcc, workshop), driver, check);
  return check;
}

}  // namespace

std::vector<Toolkit> find_toolkits(const DoctorOptions& options, const Workshop& workshop) {
  std::vector<Toolkit> toolkits;
  for (const Found& nvcc : find_nvccs(options)) {
    const fs::path root = root_of(nvcc.path, workshop);
    const auto same = std::ranges::find(toolkits, root, &Toolkit::root);
    if (same == toolkits.end()) {
      toolkits.push_back({nvcc, root});
    } else if (nvcc.is_in_use && !same->nvcc.is_in_use) {
      same->nvcc = nvcc;
    }
  }
  return toolkits;
}

std::vector<Check> check_toolkits(const std::vector<Toolkit>& toolkits, const fs::path& host_compiler,
                                  const std::vector<HostCompiler>& installed, const DriverProbe& driver,
                                  const Workshop& workshop) {
  if (toolkits.empty()) return {{"toolkit", "no nvcc found; cuvet needs none to record or analyze a program", false}};
  std::vector<Check> checks;
  const Toolkit& first = toolkits.front();
  for (const Toolkit& toolkit : toolkits) {
    Check& check = checks.emplace_back(check_toolkit(toolkit, host_compiler, installed, driver, workshop));
    if (!toolkit.nvcc.is_in_use) {
      check.reduce_to_warnings();
    } else if (toolkit.nvcc.origin != first.nvcc.origin && first.nvcc.is_in_use) {
      check.problems.push_back({Status::kWarning, "toolkit-mismatch",
                                fmt::format("{} leads to this toolkit and {} to {}, so a build may mix the two",
                                            toolkit.nvcc.origin, first.nvcc.origin, first.root.string()),
                                "point both at the same toolkit"});
    }
  }
  return checks;
}

std::optional<Check> check_hpc_compiler(const Workshop& workshop) {
  const std::string compiler = find_program("nvc++");
  if (compiler.empty()) return std::nullopt;
  // The banner reads "nvc++ 22.11-0 64-bit target on x86-64 Linux".
  const auto version = Version::parse(text::after(workshop.run({compiler, "--version"}).output, "nvc++ "));
  Check check{"hpc-compiler", version ? "nvc++ " + version->text() : "nvc++"};
  auto failure = test_compile({compiler}, ".cpp", workshop);
  check.facts = {{"program", compiler}, {"test compile", failure ? "failed" : "passed"}};
  if (failure) check.problems.push_back(std::move(*failure));
  return check;
}

}  // namespace cuvet::toolchain
