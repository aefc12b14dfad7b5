#include "analyzer/symbols/kernel_cache.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "analyzer/symbols/elf_file.h"
#include "analyzer/toolchain/discovery.h"

namespace cuvet::symbols {
namespace {

constexpr std::string_view kFolderPrefix = "kernels-";
constexpr std::chrono::days kKeptUnchanged{30};  // for the folders of other builds

std::string digest_of(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>()(bytes)); }

std::string own_build() {
  const std::filesystem::path program = "/proc/self/exe";
  const auto file = ElfFile::open(program);
  if (file != nullptr && !file->build_id().empty()) return digest_of(file->build_id());
  std::error_code ignored;
  return digest_of(std::to_string(std::filesystem::last_write_time(program, ignored).time_since_epoch().count()));
}

std::filesystem::path cache_root() {
  using toolchain::environment;
  if (const char* chosen = std::getenv("CUVET_CACHE")) return chosen;
  if (const std::filesystem::path common = environment("XDG_CACHE_HOME"); common.is_absolute()) return common / "cuvet";
  const std::filesystem::path home = environment("HOME");
  return home.empty() ? home : home / ".cache/cuvet";
}

void remove_old_folders(const std::filesystem::path& root) {
  std::error_code error;
  const auto oldest = std::filesystem::file_time_type::clock::now() - kKeptUnchanged;
  for (std::filesystem::directory_iterator entry(root, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    const bool is_ours = name.starts_with(kFolderPrefix) && name.size() == kFolderPrefix.size() + 16 &&
                         name.find_first_not_of("0123456789abcdef", kFolderPrefix.size()) == std::string::npos;
    std::error_code ignored;
    if (is_ours && entry->last_write_time(ignored) < oldest) std::filesystem::remove_all(entry->path(), ignored);
  }
}

}  // namespace

KernelCache::KernelCache() {
  if (const std::filesystem::path root = cache_root(); !root.empty())
    folder_ = root / (std::string(kFolderPrefix) + own_build());
}

std::filesystem::path KernelCache::path_of(std::string_view key) const { return folder_ / digest_of(key); }

// An entry is a digest of all that follows, then the key, and then the result.
std::optional<std::string> KernelCache::find(std::string_view key) const {
  std::error_code ignored;
  if (folder_.empty() || !std::filesystem::is_regular_file(path_of(key), ignored)) return std::nullopt;
  std::ostringstream content;
  content << std::ifstream(path_of(key), std::ios::binary).rdbuf();
  const std::string_view entry = content.view();
  const std::string_view rest = entry.substr(std::min(entry.size(), digest_of({}).size()));
  if (!entry.starts_with(digest_of(rest)) || !rest.starts_with(key)) return std::nullopt;
  return std::string(rest.substr(key.size()));
}

void KernelCache::add(std::string_view key, std::string_view result) {
  if (folder_.empty()) return;
  std::error_code error;
  if (std::filesystem::create_directories(folder_, error)) remove_old_folders(folder_.parent_path());
  const std::string rest = std::string(key) + std::string(result);
  const std::filesystem::path draft = path_of(key) += fmt::format(".{}", syscall(SYS_gettid));
  const bool is_written = !(std::ofstream(draft, std::ios::binary) << digest_of(rest) << rest << std::flush).fail();
  if (is_written) std::filesystem::rename(draft, path_of(key), error);
  if (is_written && !error) return;
  has_failed_ = true;
  std::filesystem::remove(draft, error);
}

std::string KernelCache::complaint() const {
  if (!has_failed_) return {};
  return fmt::format(
      "cannot write to {}, so the next check analyzes the kernels again; set CUVET_CACHE to another folder",
      folder_.parent_path().string());
}

}  // namespace cuvet::symbols
