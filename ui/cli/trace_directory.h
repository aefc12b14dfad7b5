// The directory that `cuvet run` or `cuvet record` records into.
#pragma once

#include <string>

namespace cuvet::cli {

class TraceDirectory {
 public:
  // An empty pattern makes a temporary directory, which is deleted at the end unless keep() is called.
  // Throws trace::Error if it cannot be written, or already holds the trace of another run.
  explicit TraceDirectory(const std::string& pattern);
  ~TraceDirectory();
  TraceDirectory(const TraceDirectory&) = delete;
  TraceDirectory& operator=(const TraceDirectory&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }  // absolute
  // The prefix of this run's file names. The ranks of one job share its first part.
  [[nodiscard]] const std::string& run() const { return run_; }
  [[nodiscard]] bool is_temporary() const { return is_temporary_; }
  void keep() { is_temporary_ = false; }
  // Call this when the program has ended. If the program deleted the trace, it warns and writes a trace that says so.
  void finish();

 private:
  [[nodiscard]] std::string spare_path() const;
  // The spare file is where a process reports that it cannot create its own. Returns false if it has been deleted.
  [[nodiscard]] bool remove_unused_spare() const;

  std::string path_;
  std::string run_;
  bool is_temporary_;
  int claim_ = -1;  // the open directory, whose lock keeps other runs out
};

}  // namespace cuvet::cli
