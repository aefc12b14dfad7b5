// A table of all commands and their options. The man page, bash completion and CUVET_OPTIONS are based on it.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace cuvet::cli {

struct OptionSpec {
  std::vector<std::string> names;  // such as -o and --output, or TRACE
  std::string value_name;          // empty for a flag
  std::vector<std::string> choices;
  std::string help;

  [[nodiscard]] bool is_positional() const { return !names.front().starts_with('-'); }
};

struct CommandSpec {
  std::string name;
  std::string usage;
  std::string summary;
  std::vector<OptionSpec> options;
};

std::vector<CommandSpec> describe_commands();

// The words of CUVET_OPTIONS that are for a command with these options. Those that only another command takes are left
// out. Throws trace::Error for one that no command takes.
std::vector<std::string> words_from_environment(std::span<const OptionSpec> options);

std::string man_page();
std::string bash_completion();

}  // namespace cuvet::cli
