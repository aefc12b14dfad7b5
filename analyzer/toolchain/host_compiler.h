#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/toolchain/check.h"
#include "analyzer/toolchain/child.h"
#include "analyzer/toolchain/version.h"

namespace cuvet::toolchain {

struct HostCompiler {
  std::string path;
  bool is_clang = false;
  Version version;
  std::optional<Version> glibc;  // of its headers; with a sysroot, that differs from the system's

  // "GCC 13.2 with glibc 2.39 headers"
  std::string description() const;
};

// Asks the preprocessor that `command` runs. Given nvcc, that is the host compiler which nvcc really chooses.
std::optional<HostCompiler> identify_host_compiler(std::vector<std::string> command, const Workshop& workshop);

// The compilers on PATH that report a version: GCC before Clang, and the newest first.
std::vector<HostCompiler> installed_host_compilers(const Workshop& workshop);

Check check_host_compilers(const std::vector<HostCompiler>& compilers);

}  // namespace cuvet::toolchain
