#include "analyzer/toolchain/discovery.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "analyzer/text/strings.h"

namespace cuvet::toolchain {
namespace {

namespace fs = std::filesystem;

bool is_executable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

// The entries whose names start with `prefix`, sorted. An unreadable folder has none.
std::vector<fs::path> entries(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().string().starts_with(prefix)) paths.push_back(entry->path());
  }
  std::ranges::sort(paths);
  return paths;
}

// The folders in which pip's nvidia-* packages keep their libraries.
std::vector<fs::path> wheel_library_folders(const fs::path& prefix) {
  std::vector<fs::path> folders;
  for (const fs::path& python : entries(prefix / "lib", "python")) {
    for (const fs::path& package : entries(python / "site-packages/nvidia", "cu")) folders.push_back(package / "lib");
  }
  return folders;
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path target = fs::canonical(path, error);
  return error ? path : target;
}

std::string read_start(const fs::path& file) {
  std::string text(size_t{1} << 16, '\0');
  std::ifstream stream(file);
  text.resize(stream.read(text.data(), std::ssize(text)).gcount());
  return text;
}

fs::path find_program(const std::string& name) {
  if (text::contains(name, "/")) return is_executable(name) ? name : "";
  for (const fs::path folder : text::split(environment("PATH"), ':')) {
    if (is_executable(folder / name)) return folder / name;
  }
  return {};
}

std::vector<Found> find_nvccs(const DoctorOptions& options) {
  std::vector<Found> found;
  found.reserve(options.toolkits.size());
  for (const fs::path& root : options.toolkits) found.push_back({root / "bin/nvcc", "--toolkit", true});
  if (!found.empty()) return found;

  const auto add = [&](const fs::path& nvcc, const std::string& origin, bool is_in_use) {
    if (is_executable(nvcc)) found.push_back({nvcc, origin, is_in_use});
  };
  for (const fs::path folder : text::split(environment("PATH"), ':')) add(folder / "nvcc", "PATH", found.empty());
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"}) {
    if (const fs::path root = environment(variable); !root.empty()) add(root / "bin/nvcc", variable, true);
  }
  if (const fs::path root = environment("CONDA_PREFIX"); !root.empty()) add(root / "bin/nvcc", "CONDA_PREFIX", false);
  for (const fs::path& folder : options.install_folders) {
    // When the environment names no toolkit, build systems use the folder that is named just "cuda".
    for (const fs::path& root : entries(folder, "cuda")) {
      add(root / "bin/nvcc", folder, found.empty() && root.filename() == "cuda");
    }
  }
  return found;
}

std::vector<fs::path> python_package_folders() {
  std::vector<fs::path> folders;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const fs::path prefix = environment(variable);
    if (prefix.empty()) continue;
    for (const fs::path& python : entries(prefix / "lib", "python")) folders.push_back(python / "site-packages");
  }
  return folders;
}

std::vector<fs::path> find_host_compilers() {
  std::vector<fs::path> compilers;
  std::set<fs::path> seen;
  const auto add = [&](const fs::path& compiler) {
    // A compiler cache's links are skipped: they all lead to one program, and the real compilers are on PATH too.
    const fs::path target = resolved(compiler);
    if (is_executable(compiler) && target.filename() != "ccache" && seen.insert(target).second) {
      compilers.push_back(compiler);
    }
  };
  add(find_program(environment("CXX")));
  for (const std::string name : {"g++", "clang++"}) {
    for (const std::string& folder : text::split(environment("PATH"), ':')) {
      for (const fs::path& program : entries(folder, name)) {
        const std::string suffix = program.filename().string().substr(name.size());
        if (suffix.find_first_not_of("-.0123456789") == std::string::npos) add(program);
      }
    }
  }
  return compilers;
}

std::vector<Found> find_nvrtcs(const DoctorOptions& options, const std::vector<Found>& toolkit_roots) {
  std::vector<Found> found;
  const auto add_folder = [&](const fs::path& folder, const std::string& origin, bool is_in_use) {
    for (const fs::path& library : entries(folder, "libnvrtc.so")) found.push_back({library, origin, is_in_use});
  };
  if (options.toolkits.empty()) {
    for (const char* name : {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"}) {
      found.push_back({name, "the library path", true});
    }
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
      const fs::path prefix = environment(variable);
      if (prefix.empty()) continue;
      add_folder(prefix / "lib", variable, true);
      for (const fs::path& folder : wheel_library_folders(prefix)) add_folder(folder, variable, true);
    }
  }
  for (const Found& root : toolkit_roots) {
    for (const char* folder : {"lib64", "lib"}) add_folder(root.path / folder, "its toolkit", root.is_in_use);
  }
  return found;
}

}  // namespace cuvet::toolchain
