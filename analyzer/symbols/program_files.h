// Everything that the analyzer looks up in the traced program's files. Answers are remembered, and a packed trace
// carries them, so that it reads the same on a machine that has none of the files. Safe to share between threads.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>

#include "analyzer/symbols/elf_file.h"
#include "trace/reader/definitions.h"
#include "trace/reader/trace.h"

namespace cuvet::symbols {

struct SourceLines {
  uint32_t first = 0;
  std::vector<std::string> lines;
};

struct KernelSettings {
  std::filesystem::path disassembler;    // empty to search for one
  std::function<void(double)> progress;  // given the share of a process's kernels that are analyzed
};

class ProgramFiles {
 public:
  // For a packed trace, no file of this machine is opened.
  explicit ProgramFiles(const trace::Trace& trace);

  // Returns at least one frame. It has no name or line if the file has changed since the process used it.
  std::vector<SourceFrame> frames(const trace::Module& module, uint64_t address);
  std::optional<std::string> ptx(const trace::Module& module, const trace::Image& image, std::string_view kernel);
  // Whether the library has anything to do with CUDA. Returns true when in doubt.
  bool mentions_cuda(const trace::Module& module);
  // Returns a few source lines around the given one.
  SourceLines source(const std::string& file, uint32_t line);

  // Calls `use` with an image that lies in the module, unless the trace is packed or the module has changed.
  void read_image(const trace::Module& module, const trace::Image& image,
                  const std::function<void(std::span<const std::byte>)>& use);
  // What analyzing a kernel gave, in the catalog's own encoding.
  std::optional<std::string> kernel_result(std::string_view key);
  void keep_kernel_result(std::string_view key, std::string result);

  [[nodiscard]] bool is_packed() const { return is_packed_; }
  // A text that changes whenever the module's contents do.
  static std::string identity_of(const trace::Module& module);

  // The modules that were asked for but have changed or gone.
  std::set<std::string> stale_modules();

  // Serializes all answers so far, for a packed trace. `scrub_path`, if given, rewrites source paths.
  std::string save(const std::function<std::string(std::string_view)>& scrub_path);

  KernelSettings kernel_settings;

 private:
  using Fields = std::vector<std::string>;
  template <class Compute>
  Fields remember(const Fields& question, Compute compute);
  std::optional<std::string> remembered_ptx(const Fields& of_image, std::string_view kernel);
  bool is_unchanged(const trace::Module& module);
  ElfFile* elf_of(const trace::Module& module);
  const std::vector<std::string>& lines_of(const std::string& file);

  bool is_packed_;
  std::mutex mutex_;
  std::map<Fields, Fields> answers_;
  std::map<std::string, std::unique_ptr<ElfFile>> elf_files_;
  std::map<std::string, std::vector<std::string>> source_files_;
  std::set<std::string> stale_;
};

}  // namespace cuvet::symbols
