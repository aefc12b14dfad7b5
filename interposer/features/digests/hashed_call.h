// --hash-buffers: waits around each launch and copy, and records digests of the memory that it was given.
#pragma once

#include "interposer/features/call.h"
#include "interposer/features/digests/hasher.h"

namespace cuvet::interposer {

// It lives from just before the real call until just after it. Meanwhile other threads wait before they launch, copy or
// free.
class HashedCall {
 public:
  explicit HashedCall(Call& call);
  ~HashedCall();
  HashedCall(const HashedCall&) = delete;
  HashedCall& operator=(const HashedCall&) = delete;

  void finish(int result);

 private:
  bool enter_context();
  void leave_context();
  bool wait();
  void before_launch();
  void after_launch();
  void after_copy();
  void write(bool has_two_sides);

  Call& call_;
  CUstream stream_ = nullptr;
  Hasher* hasher_ = nullptr;
  bool has_turn_ = false;
  bool may_wait_ = false;
  bool has_inputs_ = false;
  bool is_hashed_ = false;
};

}  // namespace cuvet::interposer
