// Examines this machine's CUDA installation. The driver, NVRTC and compilers may crash or hang, so they run only in
// child processes, each with a time limit.
#pragma once

#include <chrono>
#include <filesystem>
#include <vector>

#include "analyzer/toolchain/check.h"

namespace cuvet::toolchain {

struct DoctorOptions {
  // If this is not empty, only these toolkits and their NVRTC libraries are examined.
  std::vector<std::filesystem::path> toolkits;
  // Folders that may hold toolkits named cuda*, searched besides what the environment names.
  std::vector<std::filesystem::path> install_folders = {"/usr/local", "/opt"};
  std::filesystem::path host_compiler;  // for nvcc's -ccbin; empty leaves the choice to nvcc
  std::filesystem::path interposer;     // libcuvet.so; empty skips the check of cuvet's own files
  std::chrono::seconds time_limit{60};  // for each child process
};

struct Diagnosis {
  std::vector<Check> checks;

  size_t count(Status severity) const;
};

// Forks, so call it before any thread starts. Throws std::system_error if no temporary folder can be made.
Diagnosis diagnose(const DoctorOptions& options);

}  // namespace cuvet::toolchain
