// Code that is built with the user's own but that the user did not write: vendored and fetched code, and well-known
// layers. A finding points past it. Its bugs are still the user's to answer for.
#pragma once

#include <atomic>
#include <deque>

#include "analyzer/findings/place.h"

namespace cuvet::findings {

// Safe to share between threads.
class Libraries {
 public:
  Libraries() = default;
  // From --library, written like the pattern of a suppression.
  explicit Libraries(std::span<const std::string> patterns);

  // How deep inside such code the frame lies; 0 for the user's own. A project can itself lie in a folder that is
  // named like a vendored one, so only the difference between two frames means anything.
  [[nodiscard]] uint8_t depth_of(const Frame& frame) const;

  // The patterns that have matched no frame so far.
  [[nodiscard]] std::vector<std::string> unmatched() const;

 private:
  struct Pattern {
    std::string written;
    std::string glob;
    mutable std::atomic<bool> has_matched = false;
  };
  std::deque<Pattern> patterns_;
};

}  // namespace cuvet::findings
