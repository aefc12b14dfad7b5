// Where a command writes: a file, or a standard stream.
#pragma once

#include <fstream>
#include <sstream>

#include "trace/reader/trace.h"

namespace cuvet::cli {

enum class Standard : uint8_t { kOut, kError };

// A file appears whole or not at all: it is written under a temporary name, and finish() renames it.
class Output {
 public:
  // An empty path means the stream `standard`, and "-" means standard output. Throws trace::Error if the file cannot be
  // opened.
  explicit Output(const std::string& path, Standard standard = Standard::kOut);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  std::ostream& stream();
  [[nodiscard]] bool is_file() const { return !path_.empty(); }
  [[nodiscard]] bool wants_color() const;
  // Throws trace::Error if anything could not be written.
  void finish();

 private:
  std::string path_;
  std::string temporary_;
  Standard standard_;
  std::ofstream file_;
  std::ostringstream for_stderr_;  // written at once, so that the reports of several ranks do not mix
};

// Like trace::open_trace, but a directory with no trace in it is an error too.
trace::Trace open_recorded(const std::string& path);
// Throws trace::Error if writing `output` would destroy a part of the trace.
void refuse_to_overwrite(const trace::Trace& trace, const std::string& output);

}  // namespace cuvet::cli
