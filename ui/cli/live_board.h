// Where the live checker leaves its latest report, ready to be written. The launcher can read it even if the checker is
// killed.
#pragma once

#include <optional>

#include "trace/reader/file.h"
#include "ui/cli/checking.h"

namespace cuvet::cli {

struct LiveReport {
  struct Announcement {
    std::string key;  // the same for one finding in every report
    std::string text;
  };

  bool is_final = false;
  Verdict verdict;
  std::vector<std::string> outputs;
  std::vector<Announcement> announcements;
};

// A file in memory, shared with the processes that are forked afterwards. One of them writes at a time.
class LiveBoard {
 public:
  LiveBoard();

  void post(const LiveReport& report) const;
  // Nothing if none was posted, or if its writer was killed halfway.
  [[nodiscard]] std::optional<LiveReport> latest() const;

 private:
  trace::File file_;
};

}  // namespace cuvet::cli
