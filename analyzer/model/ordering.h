// Happens-before between pieces of device work, with vector clocks.
//
// A timeline is a sequence of work: a stream, or one branch of a graph. A wait that has finished on any host thread
// orders all later calls, so the host has a single clock: how much of each timeline is known to be complete. A
// stream's clock holds only what the host does not know yet, which keeps it short however many streams there are.
#pragma once

#include <map>
#include <vector>

#include "analyzer/model/object.h"

namespace cuvet::model {

struct Epoch {
  uint32_t timeline = 0;
  uint64_t tick = 0;  // 0 is before all work
  bool operator==(const Epoch&) const = default;
};

// A point that follows all of these epochs.
struct Clock {
  std::vector<Epoch> epochs;  // sorted by timeline
  Epoch unseen;  // a wait for something outside the trace; until it is complete, anything may come before this point

  [[nodiscard]] uint64_t tick_of(uint32_t timeline) const;
  // The point just before `latest`, which is the last work that this one follows.
  [[nodiscard]] Clock before(Epoch latest) const;
};

// The end of a timeline, where its next work goes.
struct Queue {
  uint32_t timeline = 0;
  Clock clock;  // includes the timeline's own latest work
  // The latest calls that made it wait for another timeline.
  std::vector<std::pair<uint32_t, Site>> waits;

  [[nodiscard]] Epoch last() const { return {timeline, clock.tick_of(timeline)}; }
};

class Ordering {
 public:
  // A longer clock counts its oldest work as complete. That can hide a race but never invent one.
  static constexpr size_t kMaxClockSize = 1024;

  Queue new_queue();
  void retire(const Queue& queue);

  Epoch advance(Queue& queue);
  void join(Clock& clock, const Clock& other);
  void wait(Queue& queue, const Clock& other, const Site& site);

  // From `time` on, the host knows that all before `clock` is done.
  void complete(const Clock& clock, uint64_t time, const Site& site);
  void complete_all(const Site& site);
  // Applies the completions whose time has come.
  void set_time(uint64_t now);

  [[nodiscard]] bool is_complete(Epoch epoch) const { return epoch.tick <= timelines_[epoch.timeline].completed; }
  [[nodiscard]] bool is_blind(const Clock& clock) const { return !is_complete(clock.unseen); }
  // The last tick of `timeline` that is ordered before `clock`.
  [[nodiscard]] uint64_t known_tick(uint32_t timeline, const Clock& clock) const {
    return std::max(timelines_[timeline].completed, clock.tick_of(timeline));
  }
  // The call through which the host last learned of this timeline's progress.
  [[nodiscard]] const Site& completed_by(uint32_t timeline) const { return timelines_[timeline].completed_by; }
  // Whether this is its timeline's latest work, and no other timeline has any that is unfinished.
  [[nodiscard]] bool is_only_end(Epoch epoch) const {
    const Timeline& timeline = timelines_[epoch.timeline];
    return epoch.tick == timeline.tick && unfinished_ == timeline.tick - timeline.completed;
  }
  // The latest time at which the host knew all work to be complete.
  [[nodiscard]] uint64_t last_idle_time() const { return last_idle_time_; }
  // How many timelines were counted as complete only to shorten a clock.
  [[nodiscard]] uint64_t timelines_dropped() const { return timelines_dropped_; }

 private:
  struct Timeline {
    uint64_t tick = 0;
    uint64_t completed = 0;
    uint64_t last_used = 0;
    bool is_retired = false;
    bool is_listed = false;
    Site completed_by;
  };
  struct Completion {
    Clock clock;
    Site site;
  };

  void complete_now(Epoch epoch, const Site& site);
  void complete_now(const Clock& clock, const Site& site);

  std::vector<Timeline> timelines_{1};  // 0 is never used
  std::vector<uint32_t> free_;
  std::vector<uint32_t> busy_;
  std::multimap<uint64_t, Completion> pending_;
  std::vector<Epoch> merged_;
  uint64_t uses_ = 0;
  uint64_t unfinished_ = 0;  // pieces of work, on all timelines
  uint64_t last_idle_time_ = 0;
  uint64_t timelines_dropped_ = 0;
};

}  // namespace cuvet::model
