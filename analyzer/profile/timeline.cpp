#include "analyzer/profile/timeline.h"

#include <algorithm>
#include <utility>

namespace cuvet::profile {
namespace {

constexpr uint64_t kMaxBins = 8192;
constexpr uint64_t kMaxRadius = 2000;
constexpr size_t kSlicesForEachCall = 3;

// Of the points within one grain of time, keeps the highest and the last.
void thin_out(Timeline::Curve& curve) {
  auto& points = curve.points;
  size_t kept = 0;
  for (size_t first = 0, last = 0; first < points.size(); first = ++last) {
    size_t highest = first;
    while (last + 1 < points.size() && points[last + 1].first / curve.grain == points[first].first / curve.grain) {
      if (points[++last].second > points[highest].second) highest = last;
    }
    if (highest != last) points[kept++] = points[highest];
    points[kept++] = points[last];
  }
  points.resize(kept);
}

}  // namespace

void Timeline::Bin::add(Category of, float time) {
  busy += time;
  lead += of == category ? time : -time;
  if (lead < 0) lead = -lead, category = of;
}

Timeline::Timeline(uint64_t start, uint64_t calls, std::set<uint64_t> anchors, size_t budget)
    : start_(start), anchors_(std::move(anchors)), budget_(budget) {
  // Half of the budget is for the anchors, and half for the two ends of the run.
  const uint64_t radius = std::min<uint64_t>(budget / 4 / std::max<size_t>(anchors_.size(), 1), kMaxRadius);
  std::vector<Interval> wanted = {{1, std::max<uint64_t>(budget / 4, 1)},
                                  {calls - std::min<uint64_t>(calls, budget / 4), calls}};
  for (const uint64_t anchor : anchors_) wanted.push_back({anchor - std::min(anchor, radius), anchor + radius});
  std::ranges::sort(wanted, {}, &Interval::from);
  for (const Interval& each : wanted) {
    if (windows_.empty() || each.from > windows_.back().calls.to + 1) windows_.push_back({each});
    Window& window = windows_.back();
    window.calls.to = std::max(window.calls.to, each.to);
    window.room_for_work = window.room_for_ranges = window.calls.to - window.calls.from + 1;
  }
}

size_t Timeline::window_of(uint64_t call) const {
  const auto found = std::ranges::partition_point(windows_, [&](const Window& each) { return each.calls.to < call; });
  const bool holds = found != windows_.end() && found->calls.from <= call && call != 0;
  return holds ? static_cast<size_t>(found - windows_.begin()) : windows_.size();
}

bool Timeline::admit(const Slice& slice) {
  const auto overlaps = [&](const Window& each) {
    return slice.start <= each.times.to && each.times.from <= slice.end;
  };
  const Track::Kind kind = slice.track->kind;
  const size_t index = kind == Track::Kind::kRanges
                           ? static_cast<size_t>(std::ranges::find_if(windows_, overlaps) - windows_.begin())
                           : window_of(slice.call);
  if (index == windows_.size()) return false;
  Window& window = windows_[index];
  Interval covered{slice.start, slice.end};
  if (kind == Track::Kind::kThread) {
    window.times = {std::min(window.times.from, slice.start), std::max(window.times.to, slice.end)};
  } else {
    const bool is_first_work = kind == Track::Kind::kStream && std::exchange(last_work_, slice.call) != slice.call;
    uint64_t& room = kind == Track::Kind::kRanges ? window.room_for_ranges : window.room_for_work;
    if (room == 0) return is_first_work && anchors_.contains(slice.call);
    --room;
    if (kind == Track::Kind::kRanges)
      covered = {std::max(slice.start, window.times.from), std::min(slice.end, window.times.to)};
  }
  Interval& detail = tracks_[slice.track->id].detail[index];
  detail = {std::min(detail.from, covered.from), std::max(detail.to, covered.to)};
  return true;
}

void Timeline::add(const Slice& slice) {
  const auto [entry, is_new] = tracks_.try_emplace(slice.track->id);
  if (is_new) entry->second.track = *slice.track;
  summarize(slice, entry->second.bins);
  calls_seen_ += slice.track->kind == Track::Kind::kThread ? 1 : 0;
  if (is_whole_ && (calls_seen_ > budget_ || slices_.size() >= kSlicesForEachCall * budget_)) {
    is_whole_ = false;
    for (const Kept& kept : std::exchange(slices_, {})) {
      if (admit({&tracks_[kept.track].track, kept.start, kept.end, *kept.name, kept.category, kept.call}))
        slices_.push_back(kept);
    }
  }
  if (!is_whole_ && !admit(slice)) return;
  const std::string& name = *names_.emplace(slice.name).first;
  slices_.push_back({slice.track->id, slice.category, slice.start, slice.end, &name, slice.call});
}

void Timeline::summarize(const Slice& slice, std::vector<Bin>& bins) {
  const uint64_t from = std::max(slice.start, start_) - start_;
  const uint64_t to = std::max(slice.end, start_) - start_;
  while (to / bin_width_ >= kMaxBins) widen_bins();
  bins.resize(std::max<size_t>(bins.size(), to / bin_width_ + 1));
  for (uint64_t bin = from / bin_width_; bin <= to / bin_width_; ++bin) {
    const uint64_t time = std::min(to, (bin + 1) * bin_width_) - std::max(from, bin * bin_width_);
    bins[bin].add(slice.category, static_cast<float>(std::max<uint64_t>(time, 1)));
  }
}

void Timeline::widen_bins() {
  bin_width_ *= 2;
  for (auto& [id, summary] : tracks_) {
    std::vector<Bin> wider((summary.bins.size() + 1) / 2);
    for (size_t i = 0; i < summary.bins.size(); ++i) wider[i / 2].add(summary.bins[i].category, summary.bins[i].busy);
    summary.bins = std::move(wider);
  }
}

void Timeline::limit_bins(size_t total) {
  const size_t most = std::max<size_t>(total / std::max<size_t>(tracks_.size(), 1), 1);
  while (std::ranges::any_of(tracks_, [&](const auto& entry) { return entry.second.bins.size() > most; })) widen_bins();
}

void Timeline::memory_changed(int device, uint64_t time, uint64_t bytes) { extend(curves_[device], time, bytes); }

void Timeline::pieces_changed(int device, uint64_t time, uint64_t bytes) { extend(piece_curves_[device], time, bytes); }

void Timeline::extend(Curve& curve, uint64_t time, uint64_t bytes) const {
  const size_t most = std::clamp<size_t>(budget_ / 10, 64, 4096);
  curve.points.emplace_back(time, bytes);
  if (curve.points.size() <= most) return;
  // Leaves room to grow, so that this is rare.
  for (thin_out(curve); curve.points.size() > most * 3 / 4; thin_out(curve)) curve.grain *= 2;
}

}  // namespace cuvet::profile
