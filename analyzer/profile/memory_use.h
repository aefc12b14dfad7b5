// Follows live memory on each device, and which stacks hold it.
#pragma once

#include "analyzer/findings/ownership.h"
#include "analyzer/model/pieces.h"
#include "analyzer/profile/profile.h"

namespace cuvet::profile {

CallSite call_site_of(const model::Site& site, findings::Places& places);

// One of these follows blocks, and another one pieces.
class MemoryUse : public model::PieceObserver {
 public:
  using Tell = decltype(&Sink::memory_changed);
  MemoryUse(Sink& sink, Tell tell) : sink_(sink), tell_(tell) {}

  // Both ignore objects that take no memory of their own. `now` is the call that is being replayed.
  void created(const model::Object& object, const model::Site& now);
  void ended(const model::Object& object, const model::Site& now);
  void piece_began(const model::Piece& piece, const model::Site& now) override;
  void piece_ended(const model::Piece& piece, const model::Site& now) override;

  std::vector<DeviceMemory> finish(findings::Places& places);

 private:
  struct Amount {
    uint64_t bytes = 0;
    uint64_t blocks = 0;
  };
  struct Share {
    model::Site site;
    Amount live;
    Amount torn_down;
    // Copying every share at each new peak would be slow, so a share copies itself when it next changes.
    Amount at_peak;
    uint64_t peak = 0;  // the value of `peaks` that `at_peak` belongs to
  };
  struct Device {
    DeviceMemory totals;
    uint64_t bytes = 0;
    uint64_t peaks = 0;
    uint64_t changed_at = 0;
    std::map<std::pair<uint32_t, const trace::Function*>, Share> shares;

    Share& share_of(const model::Site& site);
  };

  void add(int ordinal, const model::Site& made, uint64_t bytes, const model::Site& now);
  Share& remove(int ordinal, const model::Site& made, uint64_t bytes, const model::Site& now);
  void tell_sink(int ordinal, Device& device, uint64_t time);

  Sink& sink_;
  Tell tell_;
  std::map<int, Device> devices_;
};

}  // namespace cuvet::profile
