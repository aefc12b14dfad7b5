// What a compiler's command line says about why it was run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cuvet::toolchain {

struct CompileCommand {
  std::vector<std::string> words;
  std::string directory;
  std::string starter;  // the name of the program that ran it

  // Whether make or ninja started it. Their jobs are independent, so a later job on other sources is no retry of it.
  [[nodiscard]] bool is_job() const;
  // Whether a build system ran it only to learn if a flag or a feature works. The failure of such a compile is no bug.
  [[nodiscard]] bool is_probe() const;
  [[nodiscard]] bool has_same_sources(const CompileCommand& other) const;
};

}  // namespace cuvet::toolchain
