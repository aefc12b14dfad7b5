// Where toolkits, compilers and libraries are. Nothing here runs them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analyzer/toolchain/doctor.h"

namespace cuvet::toolchain {

// A program or library, and how it was found.
struct Found {
  std::filesystem::path path;
  std::string origin;      // "PATH", "CUDA_HOME", ...
  bool is_in_use = false;  // whether builds and programs get this one by default
};

// The value of an environment variable, or an empty text if it is not set.
std::string environment(const char* name);

// The path with its symbolic links resolved, or unchanged if that fails.
std::filesystem::path resolved(const std::filesystem::path& path);

// The start of a file, or nothing if it cannot be read.
std::string read_start(const std::filesystem::path& file);

// The first executable of this name on PATH, or an empty path.
std::filesystem::path find_program(const std::string& name);

// The nvcc of each toolkit. In a toolkit that the user named, the file may be missing. One toolkit can appear twice.
std::vector<Found> find_nvccs(const DoctorOptions& options);

// The site-packages folders of the active Python environment.
std::vector<std::filesystem::path> python_package_folders();

// The C++ compilers on PATH, such as g++, g++-12 and clang++-19, after $CXX.
std::vector<std::filesystem::path> find_host_compilers();

// NVRTC libraries in the toolkits, on the library path and in the active Python environment. A bare name is left
// for the loader to find. One library can appear twice.
std::vector<Found> find_nvrtcs(const DoctorOptions& options, const std::vector<Found>& toolkit_roots);

}  // namespace cuvet::toolchain
