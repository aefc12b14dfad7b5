#include "simulator/timeline.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace cuvet::simulator {
namespace {

// A lane never runs further ahead of the host than this, or a million launches would take minutes to wait for.
constexpr Nanoseconds kLongestBacklog = 2'000'000;
// Sleeping is too coarse for shorter waits.
constexpr Nanoseconds kLongestSpin = 100'000;

void sleep_for(Nanoseconds duration) { std::this_thread::sleep_for(std::chrono::nanoseconds(duration)); }

}  // namespace

Nanoseconds now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

bool Point::is_deferred() const { return lane != nullptr && lane->completed_ < task; }

bool Point::is_reached() const { return !is_deferred() && time <= now(); }

void Point::wait() const {
  for (Nanoseconds pause = 10'000; is_deferred(); pause = std::min(2 * pause, kLongestBacklog)) sleep_for(pause);
  for (Nanoseconds left = time - now(); left > 0; left = time - now()) {
    if (left > kLongestSpin) sleep_for(left - kLongestSpin);
  }
}

Point Lane::tail() {
  const std::uint64_t task = submitted_;
  return {finish_time_, completed_ < task ? shared_from_this() : nullptr, task};
}

Point Lane::submit(Task task) {
  const std::lock_guard guard(mutex_);
  const Nanoseconds submit_time = now();
  Nanoseconds start = std::max(submit_time, finish_time_.load());
  bool defer = task.may_block || !deferred_.empty();
  for (const Point& point : task.after) {
    start = std::max(start, point.time);
    defer = defer || point.is_deferred();
  }
  finish_time_ = std::max(start, std::min(start + task.duration, submit_time + kLongestBacklog));
  if (defer) {
    if (deferred_.empty()) std::thread(&Lane::run_deferred, shared_from_this()).detach();
    task.after.push_back({.time = start});
    deferred_.push_back(std::move(task));
    ++submitted_;
  } else if (task.action) {
    task.action();
  }
  return tail();
}

void Lane::run_deferred() {
  std::unique_lock guard(mutex_);
  while (!deferred_.empty()) {
    const Task& task = deferred_.front();
    guard.unlock();
    for (const Point& point : task.after) point.wait();
    if (task.action) task.action();
    guard.lock();
    deferred_.pop_front();
    ++completed_;
  }
}

void LaneList::add(const std::shared_ptr<Lane>& lane) {
  const std::lock_guard guard(mutex_);
  std::erase_if(lanes_, [](const std::weak_ptr<Lane>& each) { return each.expired(); });
  lanes_.push_back(lane);
}

Points LaneList::tails() {
  const std::lock_guard guard(mutex_);
  Points points;
  for (const auto& each : lanes_) {
    if (const auto lane = each.lock()) points.push_back(lane->tail());
  }
  return points;
}

void BusyLanes::add(const std::shared_ptr<Lane>& lane) {
  if (lane->listed_as_busy_) return;
  const std::lock_guard guard(mutex_);
  if (lanes_.size() > 2 * size_after_drop_ + 64) drop_idle();
  if (!lane->listed_as_busy_.exchange(true)) lanes_.push_back(lane);
}

Points BusyLanes::tails(bool blocking_only) {
  const std::lock_guard guard(mutex_);
  drop_idle();
  Points points;
  for (const auto& lane : lanes_) {
    if (lane->is_blocking_ || !blocking_only) points.push_back(lane->tail());
  }
  return points;
}

void BusyLanes::drop_idle() {
  std::erase_if(lanes_, [](const std::shared_ptr<Lane>& lane) {
    // Cleared before the test, so that a thread that submits meanwhile goes on to add the lane again.
    lane->listed_as_busy_ = false;
    const bool idle = lane->tail().is_reached();
    lane->listed_as_busy_ = !idle;
    return idle;
  });
  size_after_drop_ = lanes_.size();
}

}  // namespace cuvet::simulator
