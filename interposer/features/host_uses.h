// Follows the device work that uses the host's memory, until the program learns that it is done. By default it takes a
// checksum of each upload's source at both moments. With --watch-host it has the pages protected in between.
//
// It only finds candidates. The analyzer knows the order of work better, and decides whether one is a race.
#pragma once

#include <pthread.h>

#include "interposer/features/call.h"
#include "interposer/features/followers.h"
#include "interposer/features/pinned_blocks.h"
#include "interposer/support/table.h"

namespace cuvet::interposer {

class HostUses {
 public:
  // Call this first. `watch` is null without --watch-host.
  void start(const WatchLink* watch) { watch_ = watch; }

  void before(Call& call);
  // Call this before the call's exit time is read, so that what it finds lies before the end of a wait.
  [[gnu::noinline]] void after_success(Call& call);
  void host_function_submitted(Call& call, uint64_t token);
  void host_function_starts(Thread& thread, uint64_t token);
  // A context takes its pinned memory with it.
  void forget_blocks_of(uint64_t context);

 private:
  struct Use {
    AddressRange bytes;
    trace::Variant memory;
    bool writes;         // or may write
    uint64_t submitted;  // when its call was entered
    uint64_t checksum;
  };
  class Turn;

  [[nodiscard]] Followers::Follower stream_used_by(Call& call) const;
  void follow(Thread& thread, const Followers::Follower& follower);
  void note_allocation(Call& call);
  void note_copy(Call& call);
  void note_launch(Call& call);
  void add(Call& call, AddressRange bytes, const PinnedBlock& block, bool writes);
  size_t slot_for(Thread& thread, const Use& use);
  void finish(Thread& thread, Slots done);

  const WatchLink* watch_;
  std::atomic<bool> has_blocks_;
  std::atomic<bool> has_uses_;
  std::atomic<bool> has_given_up_;
  const char* last_problem_;

  pthread_mutex_t mutex_;  // guards the rest, and keeps a block from being freed while it is read
  PinnedBlocks blocks_;
  Table<bool> is_blocking_;  // by stream
  Followers followers_;
  Slots taken_;
  Use uses_[kHostUseSlots];
};

}  // namespace cuvet::interposer
