#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/toolchain/check.h"
#include "analyzer/toolchain/child.h"

namespace cuvet::toolchain {

// The problem that a compiler's log shows: its known cause, or else `cause` and `fix`.
Problem problem_in_log(std::string_view log, std::string cause, std::string fix);

// The problem that a failed command shows.
Problem problem_in_run(const std::vector<std::string>& command, const ChildResult& run, const Workshop& workshop);

// Compiles a file that includes the host headers on which CUDA's compilers most often fail. With the extension ".cu"
// the file also holds a kernel.
std::optional<Problem> test_compile(std::vector<std::string> command, const std::string& extension,
                                    const Workshop& workshop);

}  // namespace cuvet::toolchain
