// Keeps an eye on the program while it runs. It notes when each recorded process was last seen alive, since a process
// that is killed inside a wait cannot say how long that lasted. It keeps room ahead in each trace, for a process that
// can no longer grow its own. With --hang-timeout it also ends a program that hangs.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "trace/reader/progress.h"
#include "ui/cli/process_tree.h"
#include "ui/cli/trace_directory.h"

namespace cuvet::cli {

class Supervisor {
 public:
  // A timeout of 0 is none.
  Supervisor(const TraceDirectory& directory, double hang_seconds)
      : directory_(directory), hang_seconds_(hang_seconds), timeout_(static_cast<uint64_t>(hang_seconds * 1e9)) {}

  // How often to call look().
  [[nodiscard]] std::chrono::nanoseconds interval() const;
  void look(pid_t program);
  // Call this when the program has ended. It adds to the traces of the processes that were killed.
  void finish() const;

  [[nodiscard]] bool has_ended_program() const { return has_ended_program_; }
  [[nodiscard]] double hang_seconds() const { return hang_seconds_; }

  std::function<void()> also_look_at;

 private:
  struct Process {
    trace::Definitions identity;  // only the properties
    bool is_running = false;
    uint64_t last_seen = 0;
    bool was_ended = false;
    trace::ProgressReader progress;
  };
  // A time in which no process has made a step, and some thread has been waiting.
  struct Stall {
    uint64_t start;
    // Both at its start.
    Usage usage;
    std::map<uint64_t, uint64_t> queries;
  };

  void find_processes();
  bool is_hung(const std::set<pid_t>& roots, uint64_t now);
  static bool has_worked(Stall& before, Stall& after, const std::set<uint64_t>& waiting);

  const TraceDirectory& directory_;
  double hang_seconds_;
  uint64_t timeout_;                          // nanoseconds
  std::map<std::string, Process> processes_;  // by the path of their trace
  uint64_t last_look_ = 0;
  uint64_t next_reading_ = 0;
  uint64_t steps_ = 0;
  std::map<uint64_t, uint64_t> last_polls_;  // by thread
  std::optional<Stall> stall_;
  bool has_ended_program_ = false;
};

// Reads the value of --hang-timeout. Throws trace::Error if it is no positive number.
double hang_seconds_in(const std::string& text);

}  // namespace cuvet::cli
