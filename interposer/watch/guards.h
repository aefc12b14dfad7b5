// Keeps the pages of guarded bytes protected, and opens them whenever an access has to go on.
#pragma once

#include <atomic>

#include "interposer/support/watch_link.h"

namespace cuvet::interposer {

// Returns false if the fault is the program's own. Otherwise the instruction can be tried again.
bool resolve_fault(uintptr_t address, bool is_write, const ucontext_t& where);

// The kernel does not raise a signal when it meets a protected page: it fails the system call. A loan keeps a buffer's
// pages open while it lives, even if another thread guards them meanwhile.
class Loan {
 public:
  explicit Loan(AddressRange buffer);
  ~Loan();
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  // Call this after the system call, with the bytes that it really moved.
  void note_use(AddressRange bytes, bool is_write) const;

 private:
  std::atomic<uint64_t>* entry_ = nullptr;  // null if the table was full
  uint64_t newest_guard_ = 0;               // at the start, if the buffer met any guard
};

class Exclusive;
void lift_all_guards(const Exclusive&);

}  // namespace cuvet::interposer
