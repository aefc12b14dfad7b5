#include "analyzer/toolchain/compile_command.h"

#include <algorithm>
#include <array>
#include <set>

#include "analyzer/text/strings.h"

namespace cuvet::toolchain {
namespace {

// Paths that mark a feature test of CMake, Meson or Autoconf. CMake's CompilerIdCUDA is left out on purpose: that
// compile is expected to succeed.
constexpr auto kProbePaths =
    std::to_array<std::string_view>({"/CMakeFiles/CMakeScratch/", "/CMakeFiles/CMakeTmp", "/__cmake_determine_cuda",
                                     "/meson-private/tmp", "/conftest."});

constexpr auto kSourceEndings = std::to_array<std::string_view>({".cu", ".ptx", ".c", ".cc", ".cpp", ".cxx"});

std::string full_path(const CompileCommand& command, const std::string& word) {
  return word.starts_with('/') ? word : command.directory + "/" + word;
}

bool is_output(const CompileCommand& command, size_t index) {
  const std::string& option = command.words[index - 1];
  return option == "-o" || option == "--output-file";
}

std::set<std::string> sources_of(const CompileCommand& command) {
  std::set<std::string> sources;
  for (size_t i = 1; i < command.words.size(); ++i) {
    const auto ends_word = [&](std::string_view ending) { return command.words[i].ends_with(ending); };
    if (!is_output(command, i) && std::ranges::any_of(kSourceEndings, ends_word))
      sources.insert(full_path(command, command.words[i]));
  }
  return sources;
}

}  // namespace

bool CompileCommand::is_job() const { return starter == "ninja" || starter == "make" || starter == "gmake"; }

bool CompileCommand::is_probe() const {
  for (size_t i = 1; i < words.size(); ++i) {
    // Only a feature test compiles /dev/null. A job of make or ninja that writes to /dev/null is one too.
    if (words[i] == "/dev/null" && (is_job() || !is_output(*this, i))) return true;
    const std::string path = full_path(*this, words[i]);
    if (std::ranges::any_of(kProbePaths, [&](std::string_view part) { return text::contains(path, part); }))
      return true;
  }
  return false;
}

bool CompileCommand::has_same_sources(const CompileCommand& other) const {
  const std::set<std::string> sources = sources_of(*this);
  return !sources.empty() && sources == sources_of(other);
}

}  // namespace cuvet::toolchain
