#pragma once

#include <vector>

#include "analyzer/toolchain/discovery.h"
#include "analyzer/toolchain/host_compiler.h"
#include "analyzer/toolchain/probes.h"

namespace cuvet::toolchain {

struct Toolkit {
  Found nvcc;
  std::filesystem::path root;
};

// Each toolkit once, however many links and wrapper scripts lead to it.
std::vector<Toolkit> find_toolkits(const DoctorOptions& options, const Workshop& workshop);

// Makes one check for each toolkit. `host_compiler` is the user's choice for -ccbin, if any. When a test compile fails,
// the compilers in `installed` are tried in its place.
std::vector<Check> check_toolkits(const std::vector<Toolkit>& toolkits, const std::filesystem::path& host_compiler,
                                  const std::vector<HostCompiler>& installed, const DriverProbe& driver,
                                  const Workshop& workshop);

// The HPC SDK's nvc++, if it is on PATH.
std::optional<Check> check_hpc_compiler(const Workshop& workshop);

}  // namespace cuvet::toolchain
