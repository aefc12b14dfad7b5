// The commands. To add one, write its file and list it in main.cpp.
#pragma once

#include "trace/reader/error.h"
#include "ui/cli/arguments.h"

namespace cuvet::cli {

inline constexpr int kCannotDoItsJob = 2;

// Each command declares its options, parses them, and returns the exit status or throws trace::Error.
using Command = int(Arguments&);
Command run_command;
Command record_command;
Command check_command;
Command dump_command;
Command stats_command;
Command report_command;
Command export_command;
Command pack_command;
Command doctor_command;
Command diff_command;
Command explain_command;

// Prints "cuvet: message" on standard error.
void say(std::string_view message);

}  // namespace cuvet::cli
