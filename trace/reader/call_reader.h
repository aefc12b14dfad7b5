// Merges the lanes of a process into one sequence of events.
#pragma once

#include <queue>

#include "trace/reader/lane_reader.h"

namespace cuvet::trace {

enum class Getters : uint8_t { kSkip, kInclude };

class CallReader {
 public:
  // Plain getters that are skipped still count, so a call has the same index either way.
  CallReader(ProcessTrace& trace, Getters getters);
  CallReader(const CallReader&) = delete;
  CallReader& operator=(const CallReader&) = delete;

  // Nothing at the end. If a lane is broken, all end where it does: later calls could be misjudged without its calls.
  std::optional<Event> next_event();
  // For readers that want only the calls. Null at the end.
  const Call* next();

  // For a followed trace, whose events run out for a while whenever the reader has caught up with the process. Call
  // this to go on, and once more after ProcessTrace::stop_following().
  void resume();
  // Frees the disk space of what has been read. Throws Error if the file system refuses.
  void give_back();

  [[nodiscard]] uint64_t calls_read() const { return calls_; }
  [[nodiscard]] uint64_t bytes_read() const;

 private:
  struct Waiting {
    uint64_t order;
    size_t lane;
    LaneReader::Item item;
    bool operator<(const Waiting& other) const {
      return order != other.order ? order > other.order : lane > other.lane;
    }
  };

  const Call* number(Call& call);
  Event event_of(LaneReader& lane, LaneReader::Item item);

  void stall(size_t lane);

  ProcessTrace& trace_;
  Getters getters_;
  Budget budget_;
  std::vector<const Function*> functions_;
  std::deque<LaneReader> lanes_;
  std::priority_queue<Waiting> waiting_;
  std::optional<size_t> active_;
  std::vector<size_t> stalled_;
  uint32_t last_lane_ = kDefinitionLane;
  uint64_t oldest_awaited_ = 0;  // the order before which an unfinished call holds nothing back
  uint64_t last_order_ = UINT64_MAX;
  uint64_t calls_ = 0;
};

}  // namespace cuvet::trace
