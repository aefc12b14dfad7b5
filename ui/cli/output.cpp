#include "ui/cli/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <iostream>

#include "trace/reader/error.h"

namespace cuvet::cli {

namespace fs = std::filesystem;

Output::Output(const std::string& path, Standard standard)
    : path_(path == "-" ? "" : path), standard_(path == "-" ? Standard::kOut : standard) {
  if (path_.empty()) return;
  // Only a regular file gets a temporary name. Renaming would replace a device, pipe or link with a file.
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path_, ignored);
  if (!fs::exists(status) || fs::is_regular_file(status)) temporary_ = path_ + "." + std::to_string(getpid()) + ".part";
  // The recorded program must not inherit the file, but an ofstream does not reveal its descriptor. It will get the
  // lowest free number, so find that number first.
  const int descriptor = open("/", O_PATH | O_CLOEXEC);
  close(descriptor);
  file_.open(temporary_.empty() ? path_ : temporary_, std::ios::binary);
  if (!file_) throw trace::Error("cannot write " + path_ + ": " + std::strerror(errno));
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

Output::~Output() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

std::ostream& Output::stream() {
  if (is_file()) return file_;
  return standard_ == Standard::kOut ? std::cout : static_cast<std::ostream&>(for_stderr_);
}

bool Output::wants_color() const {
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  if (is_file() || (no_color != nullptr && *no_color != 0) ||
      (terminal != nullptr && std::string_view(terminal) == "dumb"))
    return false;
  return isatty(standard_ == Standard::kOut ? STDOUT_FILENO : STDERR_FILENO) == 1;
}

void Output::finish() {
  std::cerr << for_stderr_.str();
  if (is_file()) file_.close();
  const bool is_written = is_file() ? !file_.fail() : !stream().flush().fail();
  if (!is_written || (!temporary_.empty() && rename(temporary_.c_str(), path_.c_str()) != 0)) {
    throw trace::Error("cannot write " + (is_file() ? path_ : "the output") + ": " + std::strerror(errno));
  }
}

trace::Trace open_recorded(const std::string& path) {
  trace::Trace trace = trace::open_trace(path);
  if (trace.processes.empty()) throw trace::Error(path + " holds no cuvet trace");
  return trace;
}

void refuse_to_overwrite(const trace::Trace& trace, const std::string& output) {
  std::error_code ignored;
  for (const trace::TraceSource& source : trace.processes) {
    if (!output.empty() && fs::equivalent(source.path, output, ignored))
      throw trace::Error("will not write over the trace " + output);
  }
}

}  // namespace cuvet::cli
