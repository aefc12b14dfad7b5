// Records when a host function starts. That moment tells the program that the work before it is done.
#pragma once

#include "interposer/features/call.h"

namespace cuvet::interposer {

// Makes the real call with the program's function behind one of ours, and remarks the token that the start will carry.
class WatchedCallback {
 public:
  explicit WatchedCallback(Call& call);
  [[nodiscard]] const Frame& frame() const { return frame_; }
  void refused();

 private:
  Frame frame_;
  struct PendingCallback* pending_ = nullptr;
};

}  // namespace cuvet::interposer
