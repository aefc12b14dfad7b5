#include <fmt/core.h>

#include <cstdlib>
#include <iostream>

#include "analyzer/text/escape.h"
#include "ui/cli/commands.h"
#include "ui/cli/option_table.h"

namespace cuvet::cli {
namespace {

struct Entry {
  const char* name;
  const char* usage;
  const char* summary;
  Command* run;
};

const std::initializer_list<Entry> kCommands = {
    {"run", "[options] -- PROGRAM [ARGS...]", "Record a program, then check its trace", run_command},
    {"record", "[options] -- PROGRAM [ARGS...]", "Record a program", record_command},
    {"check", "[options] TRACE", "Report what a trace shows to be wrong", check_command},
    {"dump", "[options] TRACE", "List the calls in a trace", dump_command},
    {"stats", "[options] TRACE", "Count calls, time and memory", stats_command},
    {"report", "[options] TRACE -o FILE", "Make one HTML file of findings and timeline", report_command},
    {"export", "[options] TRACE -o FILE", "Make a file for the Perfetto viewer", export_command},
    {"pack", "[options] TRACE -o FILE", "Make one portable file of a trace", pack_command},
    {"doctor", "[options]", "Check the driver, toolkits and compilers", doctor_command},
    {"diff", "[options] TRACE TRACE", "Find where two runs first diverge", diff_command},
    {"explain", "[RULE]", "Describe a rule, or list them all", explain_command},
};

void print_usage(std::ostream& out) {
  out << "cuvet finds host-side CUDA bugs in unmodified programs.\n\n";
  for (const Entry& command : kCommands)
    out << fmt::format("  cuvet {:<8}{:<32}{}\n", command.name, command.usage, command.summary);
  out << "\n`cuvet COMMAND --help` lists a command's options.\n";
}

int dispatch(const std::vector<std::string>& words) {
  if (words.empty()) return print_usage(std::cerr), kCannotDoItsJob;
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") return print_usage(std::cout), 0;
  if (words[0] == "--version") return std::cout << "cuvet " CUVET_VERSION "\n", 0;
  if (words[0] == "--man-page") return std::cout << man_page(), 0;
  if (words[0] == "--bash-completion") return std::cout << bash_completion(), 0;
  for (const Entry& command : kCommands) {
    if (words[0] != command.name) continue;
    Arguments arguments(command.name, command.summary, {words.begin() + 1, words.end()});
    return command.run(arguments);
  }
  throw trace::Error(fmt::format("there is no command `{}`; see `cuvet --help`", words[0]));
}

}  // namespace

std::vector<CommandSpec> describe_commands() {
  std::vector<CommandSpec> commands;
  for (const Entry& command : kCommands)
    commands.push_back({command.name, command.usage, command.summary, Arguments::options_of(command.run)});
  return commands;
}

void say(std::string_view message) { std::cerr << "cuvet: " + text::printable(message) + "\n"; }

}  // namespace cuvet::cli

int main(int argc, char** argv) {
  using namespace cuvet::cli;
  try {
    return dispatch({argv + 1, argv + argc});
  } catch (const Exit& exit) {
    return exit.status;
  } catch (const std::bad_alloc&) {
    say("out of memory");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return kCannotDoItsJob;
}
