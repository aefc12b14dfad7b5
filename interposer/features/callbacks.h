// Records when a host function starts. That moment tells the program that the work before it is done.
#pragma once

#include "interposer/features/call.h"

namespace cuvet::interposer {

// Holds the arguments for the real call, in which a function of ours stands in for the program's. When the driver runs
// it, ours records a token and then calls the program's. A remark gives the call the same token, which ties the two
// together.
class WatchedCallback {
 public:
  explicit WatchedCallback(Call& call);
  [[nodiscard]] const Frame& frame() const { return frame_; }
  void refused() const;

 private:
  Frame frame_;
  uint64_t token_ = 0;
};

}  // namespace cuvet::interposer
