// Asks CUDA's libraries about themselves. Each probe loads its library in a child process.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/toolchain/version.h"

namespace cuvet::toolchain {

struct LibraryProbe {
  std::string path;         // where the loader found it
  std::string load_error;   // the loader's message
  bool is_missing = false;  // false if the file is there but cannot be loaded
  std::string breakdown;    // "crashed (Segmentation fault) in cuInit"; empty if the probe ran to its end
};

struct Gpu {
  std::string name;
  int architecture = 0;  // 90 for compute capability 9.0
  size_t memory = 0;
};

struct DriverProbe : LibraryProbe {
  std::optional<Version> cuda_version;
  int result = 0;  // of the first call that failed
  std::string result_name, failed_call;
  std::vector<Gpu> gpus;
};

struct NvrtcProbe : LibraryProbe {
  std::optional<Version> version, ptx_version;
  std::vector<int> architectures;
  int result = 0;  // of the test compile
  std::string log;
};

LibraryProbe probe_library(const std::string& library, std::chrono::seconds limit);
DriverProbe probe_driver(const std::string& library, std::chrono::seconds limit);
NvrtcProbe probe_nvrtc(const std::string& library, std::chrono::seconds limit);

}  // namespace cuvet::toolchain
