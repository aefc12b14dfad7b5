// A command's options. Only arguments.cpp includes CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace cuvet::cli {

// Ends the program with this status and no further message.
struct Exit {
  int status;
};

struct OptionSpec;

class Arguments {
 public:
  Arguments(const std::string& command, const std::string& summary, std::vector<std::string> words);
  ~Arguments();

  // These declare options. A `name` with no dash is positional, and the initial `value` is the default.
  void flag(const std::string& name, bool& value, const std::string& help);
  void text(const std::string& name, const std::string& value_name, std::string& value, const std::string& help);
  void required(const std::string& name, const std::string& value_name, std::string& value, const std::string& help);
  void list(const std::string& name, const std::string& value_name, std::vector<std::string>& values,
            const std::string& help);
  void choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
              const std::string& help);
  void number(const std::string& name, int least, int most, int& value, const std::string& help);
  void size(const std::string& name, uint64_t& bytes, const std::string& help);
  // Declares PROGRAM [ARGS...]: everything after `--`, or from the first word that is not an option.
  void program(std::vector<std::string>& words);

  // Reads CUVET_OPTIONS, then the command line.
  // Throws trace::Error on a usage error, and Exit once it has printed the help.
  void parse();

  // Lists a command's options by running it up to its call of parse(). A command must therefore do nothing but declare
  // options before that call.
  static std::vector<OptionSpec> options_of(int (*command)(Arguments&));

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cuvet::cli
