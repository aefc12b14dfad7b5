// What `run` and `record` share: the options of a recording, and the environment that it needs.
#pragma once

#include <map>

#include "ui/cli/arguments.h"
#include "ui/cli/child.h"
#include "ui/cli/trace_directory.h"

namespace cuvet::cli {

class Recording {
 public:
  explicit Recording(Arguments& arguments);

  [[nodiscard]] const std::string& directory_pattern() const { return directory_; }
  // 0 if the option was not given.
  [[nodiscard]] uint64_t max_trace_size() const { return max_trace_size_; }
  // Runs the program, and says so if a signal or the supervisor ended it.
  Ended record(const TraceDirectory& directory, Supervisor& supervisor) const;
  // Returns a message that explains why nothing was recorded.
  [[nodiscard]] std::string nothing_recorded() const;

 private:
  [[nodiscard]] std::map<std::string, std::string> environment(const TraceDirectory& directory) const;

  std::vector<std::string> command_;
  std::string directory_;
  int simulated_devices_ = 0;
  int split_parts_ = 0;
  uint64_t max_trace_size_ = 0;
  bool sync_launches_ = false;
  bool gpu_timing_ = false;
  bool runtime_calls_ = false;
  bool watch_host_ = false;
  bool hash_buffers_ = false;
  bool no_pools_ = false;
  bool no_tensors_ = false;
  bool no_python_stacks_ = false;
};

// Returns the path of a file in cuvet's lib folder, built or installed. Throws trace::Error if it is missing.
std::string own_library(const std::string& name);

}  // namespace cuvet::cli
