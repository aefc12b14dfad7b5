// Runs the rest of this process as a child, and stands between it and whoever started it.
#pragma once

#include <sys/types.h>

#include <csignal>

#include "interposer/support/pages.h"

namespace cuvet::interposer {

// Standard error passes through unchanged, and standard output with it if they are one file. Signals are passed on.
class Relay {
 public:
  // True in the relay. False in the child, and in a process that could not be split and goes on as it was.
  bool split();

  // Returns the child's wait status once it has ended and its output is delivered.
  int run();
  // The start of that output.
  [[nodiscard]] std::span<const char> output() const { return output_.view(); }

  // The first signal that asked it to end, or 0. nvcc catches those, and exits as if it had found an error.
  [[nodiscard]] int interruption() const { return interruption_; }

  // Ends the way the child did.
  [[noreturn]] static void end(int status);

 private:
  bool open_channel();
  bool take_piece();
  void deliver(const char* bytes, size_t size);
  void handle_signals();
  void serve_stragglers();

  int read_end_ = -1;
  int write_end_ = -1;
  int signals_ = -1;
  pid_t child_ = 0;
  int status_ = 0;
  int interruption_ = 0;
  bool has_ended_ = false;
  bool was_signalled_ = false;
  Vector<char> output_{};
};

}  // namespace cuvet::interposer
