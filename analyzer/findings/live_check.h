// Checks the processes of a run while they record, and gives back the disk space that it has read.
#pragma once

#include "analyzer/findings/check.h"
#include "analyzer/findings/process_check.h"

namespace cuvet::findings {

class LiveCheck {
 public:
  // No space is given back until this many bytes of a process have been read, so a short run leaves its whole trace.
  LiveCheck(std::string directory, std::string run, uint64_t kept_bytes, symbols::ProgramFiles& files,
            const CheckSettings& settings);

  // Reads what is new, for a fraction of a second at most. Returns true if it has caught up with every process.
  bool advance();
  // It changes when a process ends or a rule sees something for the first time.
  [[nodiscard]] uint64_t news() const;

  // Either of these ends the check, so a caller that wants to go on makes its interim report in a forked child.
  Report interim_report() { return report(true); }
  Report final_report() { return report(false); }

 private:
  // A process with neither a check nor a result cannot be followed, as on another host, and is read at the end.
  struct Process {
    std::unique_ptr<ProcessCheck> check;
    std::optional<CheckedProcess> result;
    bool has_caught_up = false;
    std::optional<uint64_t> found_dead_at;
    std::string why_space_is_kept;
  };

  void find_processes(bool is_last_time);
  void follow(size_t index, bool looks_for_end);
  void give_back(Process& process) const;
  void finish(size_t index, bool is_interim);
  Report report(bool is_interim);

  std::string directory_;
  std::string run_;
  uint64_t kept_bytes_;
  symbols::ProgramFiles& files_;
  const CheckSettings& settings_;
  Libraries libraries_;

  trace::Trace trace_;
  std::vector<Process> processes_;  // in the order of the trace's
  std::set<std::string> paths_;
  bool was_deleted_ = false;
  uint64_t next_search_ = 0;
  std::optional<ptrdiff_t> entries_searched_;  // how many the directory had when nothing in it was left to find
};

}  // namespace cuvet::findings
