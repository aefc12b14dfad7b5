// Keeps the results of analyzing kernels on disk. It only saves time: an entry that is damaged counts as missing.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace cuvet::symbols {

class KernelCache {
 public:
  // Each build of cuvet has a folder of its own, so no result outlives the analysis that made it.
  KernelCache();

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  // Safe to call from several threads and processes.
  void add(std::string_view key, std::string_view result);

  // Empty unless an entry could not be written.
  [[nodiscard]] std::string complaint() const;

 private:
  [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;

  std::filesystem::path folder_;  // empty if there is no cache
  std::atomic<bool> has_failed_ = false;
};

}  // namespace cuvet::symbols
