// The launcher's side of --live. The check runs in a process of its own, so that the program keeps its parent whatever
// happens to the check.
#pragma once

#include <sys/types.h>

#include "ui/cli/live_board.h"
#include "ui/cli/trace_directory.h"

namespace cuvet::cli {

class LiveChecker {
 public:
  // Forks the checker. Call it before the program starts, and after the outputs are prepared.
  LiveChecker(const TraceDirectory& directory, Checking& checking, uint64_t max_trace_size);
  ~LiveChecker();
  LiveChecker(const LiveChecker&) = delete;
  LiveChecker& operator=(const LiveChecker&) = delete;

  void say_if_it_has_died();
  // Call this when the program has ended. It waits for the checker and writes the outputs. If the checker has died and
  // there is no better way, it returns nothing, and the caller should check what is on disk.
  std::optional<Verdict> finish();
  [[nodiscard]] bool has_given_back() const;

 private:
  void wait_for_checker(int options);

  const TraceDirectory& directory_;
  Checking& checking_;
  LiveBoard board_;
  pid_t pid_ = 0;   // 0 once it has ended
  int go_on_ = -1;  // closing this tells the checker that the program has ended
};

}  // namespace cuvet::cli
