// Runs the user's program as if cuvet were not there: same streams, same signals.
#pragma once

#include <string>
#include <vector>

#include "ui/cli/supervisor.h"

namespace cuvet::cli {

struct Ended {
  int status = 0;  // 128 + the signal, if one killed it
  int signal = 0;
  bool has_hung = false;  // and cuvet ended it
};

// `environment` holds NAME=value entries. Throws trace::Error if the program cannot be started.
Ended run_child(const std::vector<std::string>& command, const std::vector<std::string>& environment,
                Supervisor& supervisor);

}  // namespace cuvet::cli
