// Runs code that may crash, hang or flood its output in a child process.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace cuvet::toolchain {

struct ChildResult {
  enum class Ending : uint8_t { kExited, kSignalled, kTimedOut };

  Ending ending = Ending::kExited;
  int code = 0;        // the exit status, the signal, or the limit in seconds
  std::string output;  // the first megabyte of stdout and stderr together

  bool succeeded() const { return ending == Ending::kExited && code == 0; }
  // How the child ended, in words that can follow its name: "exited with status 1".
  std::string what_happened() const;
};

// Runs `body` in a fork of this process. When it ends or its time is up, every process that it started is killed.
ChildResult run_forked(const std::function<void()>& body, std::chrono::seconds limit);

// A temporary folder for the files of child processes. It is removed as a whole, so a child that is killed leaves no
// files behind.
class Workshop {
 public:
  explicit Workshop(std::chrono::seconds time_limit);
  ~Workshop();
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

  // Returns the file's full path.
  std::string write(const std::string& name, std::string_view text) const;
  std::string path_of(const std::string& name) const { return folder_ / name; }
  // Runs a program with its messages in English. The working folder does not change, since PATH may hold relative
  // folders. If `output_file` is given, standard output goes there.
  ChildResult run(std::vector<std::string> command, const std::string& output_file = {}) const;
  // The command as a user would type it, without this folder's name.
  std::string shown(const std::vector<std::string>& command) const;
  std::chrono::seconds time_limit() const { return time_limit_; }

 private:
  std::filesystem::path folder_;
  std::chrono::seconds time_limit_;
};

}  // namespace cuvet::toolchain
