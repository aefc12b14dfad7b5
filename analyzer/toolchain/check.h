#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/toolchain/compile_log.h"

namespace cuvet::toolchain {

// From best to worst. A part that is not installed is no problem in itself, since the simulator and the analyzer need
// no GPU and no toolkit.
enum class Status : uint8_t { kOk, kAbsent, kWarning, kProblem };

std::string_view name_of(Status status);

struct Fact {
  std::string name, value;
};

struct Problem {
  Status severity = Status::kProblem;  // or kWarning
  std::string name, cause, fix;
  std::string command;  // what failed, quoted for the shell, if it was a command
  std::vector<CompileError> errors;
};

// What was learned about one part of the installation.
struct Check {
  std::string subject;  // one of a fixed set: "driver", "toolkit", ...
  std::string summary;
  bool is_present = true;
  std::vector<Fact> facts;
  std::vector<Problem> problems;

  Status status() const;
  // Turns the problems into warnings. This is for a part that builds and programs do not use by default.
  void reduce_to_warnings();
};

}  // namespace cuvet::toolchain
