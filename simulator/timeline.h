// Simulated time. Work normally takes effect at once and only moves its lane's finishing time. Work that can block
// (a host function, a value wait), and all that is ordered after it, is deferred to a thread of the lane.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

namespace cuvet::simulator {

using Nanoseconds = std::int64_t;
Nanoseconds now();

class Lane;

// A position on a lane.
struct Point {
  Nanoseconds time = 0;
  std::shared_ptr<Lane> lane;  // set only if deferred work comes before this point
  std::uint64_t task = 0;

  bool is_deferred() const;
  bool is_reached() const;
  void wait() const;
};

using Points = std::vector<Point>;

struct Task {
  Nanoseconds duration = 0;
  std::function<void()> action;
  bool may_block = false;
  Points after;
};

// The work of one stream. It outlives the stream while it is busy.
class Lane : public std::enable_shared_from_this<Lane> {
 public:
  explicit Lane(bool is_blocking) : is_blocking_(is_blocking) {}

  Point submit(Task task);
  Point tail();

 private:
  friend struct Point;
  friend class BusyLanes;

  void run_deferred();

  const bool is_blocking_;
  std::atomic<bool> listed_as_busy_ = false;
  std::atomic<Nanoseconds> finish_time_ = 0;
  std::atomic<std::uint64_t> submitted_ = 0;
  std::atomic<std::uint64_t> completed_ = 0;
  std::mutex mutex_;
  std::list<Task> deferred_;
};

// Lanes, busy or not, for as long as they exist.
class LaneList {
 public:
  void add(const std::shared_ptr<Lane>& lane);
  Points tails();

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Lane>> lanes_;
};

// The lanes of a context that may have unfinished work, so that waiting does not cost a visit to every stream.
class BusyLanes {
 public:
  void add(const std::shared_ptr<Lane>& lane);
  Points all_tails() { return tails(false); }
  Points blocking_tails() { return tails(true); }

 private:
  Points tails(bool blocking_only);
  void drop_idle();

  std::mutex mutex_;
  std::vector<std::shared_ptr<Lane>> lanes_;
  std::size_t size_after_drop_ = 0;
};

}  // namespace cuvet::simulator
