#include "analyzer/model/ordering.h"

#include <algorithm>
#include <utility>

namespace cuvet::model {
namespace {

constexpr size_t kRememberedWaits = 8;

}  // namespace

uint64_t Clock::tick_of(uint32_t timeline) const {
  const auto found = std::ranges::lower_bound(epochs, timeline, {}, &Epoch::timeline);
  return found != epochs.end() && found->timeline == timeline ? found->tick : 0;
}

Clock Clock::before(Epoch latest) const {
  Clock earlier = *this;
  for (Epoch& epoch : earlier.epochs) epoch.tick -= epoch == latest ? 1 : 0;
  return earlier;
}

// A reused timeline goes on counting, so the epochs of its earlier user stay complete.
Queue Ordering::new_queue() {
  if (free_.empty()) {
    timelines_.emplace_back();
    return {static_cast<uint32_t>(timelines_.size() - 1)};
  }
  const uint32_t timeline = free_.back();
  free_.pop_back();
  timelines_[timeline].completed_by = {};
  return {timeline};
}

void Ordering::retire(const Queue& queue) {
  Timeline& timeline = timelines_[queue.timeline];
  timeline.is_retired = timeline.completed < timeline.tick;
  if (!timeline.is_retired) free_.push_back(queue.timeline);
}

Epoch Ordering::advance(Queue& queue) {
  Timeline& timeline = timelines_[queue.timeline];
  const Epoch epoch{queue.timeline, ++timeline.tick};
  timeline.last_used = ++uses_;
  ++unfinished_;
  if (!std::exchange(timeline.is_listed, true)) busy_.push_back(queue.timeline);
  std::vector<Epoch>& epochs = queue.clock.epochs;
  const auto own = std::ranges::lower_bound(epochs, queue.timeline, {}, &Epoch::timeline);
  if (own != epochs.end() && own->timeline == queue.timeline) {
    *own = epoch;
  } else {
    epochs.insert(own, epoch);
  }
  return epoch;
}

void Ordering::join(Clock& clock, const Clock& other) {
  if (is_blind(other)) clock.unseen = other.unseen;
  merged_.clear();
  std::ranges::merge(clock.epochs, other.epochs, std::back_inserter(merged_), {}, &Epoch::timeline, &Epoch::timeline);
  clock.epochs.clear();
  for (const Epoch epoch : merged_) {
    if (is_complete(epoch)) continue;
    if (clock.epochs.empty() || clock.epochs.back().timeline != epoch.timeline) clock.epochs.push_back(epoch);
    clock.epochs.back().tick = std::max(clock.epochs.back().tick, epoch.tick);
  }
  if (clock.epochs.size() <= kMaxClockSize) return;
  merged_ = clock.epochs;
  const auto kept = merged_.end() - kMaxClockSize / 2;
  std::ranges::nth_element(merged_, kept, {}, [&](Epoch epoch) { return timelines_[epoch.timeline].last_used; });
  for (auto old = merged_.begin(); old != kept; ++old) complete_now(*old, {});
  timelines_dropped_ += static_cast<uint64_t>(kept - merged_.begin());
  std::erase_if(clock.epochs, [&](Epoch epoch) { return is_complete(epoch); });
}

void Ordering::wait(Queue& queue, const Clock& other, const Site& site) {
  for (const Epoch epoch : other.epochs) {
    if (other.epochs.size() > kRememberedWaits || epoch.tick <= known_tick(epoch.timeline, queue.clock)) continue;
    std::erase_if(queue.waits, [&](const auto& wait) { return wait.first == epoch.timeline; });
    if (queue.waits.size() == kRememberedWaits) queue.waits.erase(queue.waits.begin());
    queue.waits.emplace_back(epoch.timeline, site);
  }
  join(queue.clock, other);
}

void Ordering::complete(const Clock& clock, uint64_t time, const Site& site) {
  if (std::ranges::any_of(clock.epochs, [&](Epoch epoch) { return !is_complete(epoch); }))
    pending_.emplace(time, Completion{clock, site});
}

void Ordering::set_time(uint64_t now) {
  for (; !pending_.empty() && pending_.begin()->first <= now; pending_.erase(pending_.begin())) {
    complete_now(pending_.begin()->second.clock, pending_.begin()->second.site);
  }
  if (unfinished_ == 0) last_idle_time_ = now;
}

void Ordering::complete_all(const Site& site) {
  for (const uint32_t timeline : busy_) {
    timelines_[timeline].is_listed = false;
    complete_now({timeline, timelines_[timeline].tick}, site);
  }
  busy_.clear();
}

void Ordering::complete_now(const Clock& clock, const Site& site) {
  if (is_blind(clock)) return complete_all(site);
  for (const Epoch epoch : clock.epochs) complete_now(epoch, site);
}

void Ordering::complete_now(Epoch epoch, const Site& site) {
  if (is_complete(epoch)) return;
  Timeline& timeline = timelines_[epoch.timeline];
  unfinished_ -= epoch.tick - std::exchange(timeline.completed, epoch.tick);
  timeline.completed_by = site;
  if (timeline.completed == timeline.tick && std::exchange(timeline.is_retired, false)) free_.push_back(epoch.timeline);
}

}  // namespace cuvet::model
