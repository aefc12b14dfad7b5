#include "analyzer/toolchain/host_compiler.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/text/strings.h"
#include "analyzer/toolchain/discovery.h"

namespace cuvet::toolchain {
namespace {

constexpr std::string_view kIdentify = R"(#include <features.h>
cuvet_gcc __GNUC__ __GNUC_MINOR__
cuvet_clang __clang_major__ __clang_minor__
cuvet_glibc __GLIBC__ __GLIBC_MINOR__
)";

// The preprocessor's output as words between single spaces. GCC puts line markers around a system header's macros.
std::string words_of(std::string_view output) {
  std::string words;
  while (!output.empty()) {
    const std::string_view line = text::take_line(output);
    if (line.starts_with('#')) continue;
    for (const std::string& word : text::split(line, ' ')) words.append(word).append(" ");
  }
  return words;
}

// The preprocessor leaves an undefined macro's name in place of a number, and then there is no version.
std::optional<Version> version_after(std::string_view output, std::string_view label) {
  const std::string_view numbers = text::after(output, label);
  const auto major = text::leading_number(numbers);
  const auto minor = text::leading_number(text::after(numbers, " "));
  return major && minor ? std::optional(Version{*major, *minor}) : std::nullopt;
}

}  // namespace

std::string HostCompiler::description() const {
  return fmt::format("{} {}{}", is_clang ? "Clang" : "GCC", version.text(),
                     glibc ? " with glibc " + glibc->text() + " headers" : "");
}

std::optional<HostCompiler> identify_host_compiler(std::vector<std::string> command, const Workshop& workshop) {
  command.insert(command.end(), {"-E", workshop.write("identify.cpp", kIdentify)});
  const std::string output = words_of(workshop.run(command).output);
  const auto clang = version_after(output, "cuvet_clang ");
  const auto version = clang ? clang : version_after(output, "cuvet_gcc ");
  if (!version) return std::nullopt;
  return HostCompiler{command.front(), clang.has_value(), *version, version_after(output, "cuvet_glibc ")};
}

std::vector<HostCompiler> installed_host_compilers(const Workshop& workshop) {
  std::vector<HostCompiler> compilers;
  for (const auto& path : find_host_compilers()) {
    if (auto compiler = identify_host_compiler({path}, workshop)) compilers.push_back(std::move(*compiler));
  }
  std::ranges::stable_sort(compilers, [](const HostCompiler& a, const HostCompiler& b) {
    return a.is_clang != b.is_clang ? b.is_clang : a.version > b.version;
  });
  return compilers;
}

Check check_host_compilers(const std::vector<HostCompiler>& compilers) {
  if (compilers.empty()) return {"host-compilers", "no working g++ or clang++ on PATH", false};
  Check check{"host-compilers", fmt::format("{} found", compilers.size())};
  for (const HostCompiler& compiler : compilers) check.facts.push_back({compiler.path, compiler.description()});
  return check;
}

}  // namespace cuvet::toolchain
