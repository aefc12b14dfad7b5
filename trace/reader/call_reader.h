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

  Budget budget_;
  std::vector<const Function*> functions_;
  std::deque<LaneReader> lanes_;
  std::priority_queue<Waiting> waiting_;
  std::optional<size_t> active_;
  uint64_t last_order_ = UINT64_MAX;
  uint64_t calls_ = 0;
};

}  // namespace cuvet::trace
