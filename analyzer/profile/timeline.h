// Keeps a process's timeline within a fixed size: every slice if there are few, and otherwise a summary of each track
// with the slices around the calls that matter.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "analyzer/profile/sink.h"

namespace cuvet::profile {

struct Interval {
  uint64_t from = UINT64_MAX;
  uint64_t to = 0;
};

class Timeline : public Sink {
 public:
  struct Bin {
    float busy = 0;  // nanoseconds
    float lead = 0;  // how far `category` is ahead of all others together
    Category category = Category::kOther;

    void add(Category of, float time);
  };
  struct Summary {
    Track track;
    std::vector<Bin> bins;
    std::map<size_t, Interval> detail;  // by window: the times that its slices cover
  };
  struct Kept {
    uint32_t track;
    Category category;
    uint64_t start;
    uint64_t end;
    const std::string* name;
    uint64_t call;
  };
  struct Curve {
    std::vector<std::pair<uint64_t, uint64_t>> points;  // time and bytes
    uint64_t grain = 1;
  };

  // Keeps about `budget` of the process's `calls`, and always the `anchors`. The bins begin at `start`.
  Timeline(uint64_t start, uint64_t calls, std::set<uint64_t> anchors, size_t budget);

  void add(const Slice& slice) override;
  void memory_changed(int device, uint64_t time, uint64_t bytes) override;
  void pieces_changed(int device, uint64_t time, uint64_t bytes) override;
  // Widens the bins until all tracks together have no more than this many.
  void limit_bins(size_t total);

  [[nodiscard]] bool is_whole() const { return is_whole_; }
  [[nodiscard]] bool has_call(uint64_t index) const { return is_whole_ || window_of(index) < windows_.size(); }
  [[nodiscard]] uint64_t bin_width() const { return bin_width_; }
  [[nodiscard]] const std::map<uint32_t, Summary>& tracks() const { return tracks_; }
  [[nodiscard]] const std::vector<Kept>& slices() const { return slices_; }
  [[nodiscard]] const std::map<int, Curve>& curves() const { return curves_; }
  [[nodiscard]] const std::map<int, Curve>& piece_curves() const { return piece_curves_; }

 private:
  struct Window {
    Interval calls;
    Interval times;
    // How many more slices it may keep: one graph launch can cause thousands.
    uint64_t room_for_work = 0;
    uint64_t room_for_ranges = 0;
  };

  [[nodiscard]] size_t window_of(uint64_t call) const;
  bool admit(const Slice& slice);
  void summarize(const Slice& slice, std::vector<Bin>& bins);
  void widen_bins();
  void extend(Curve& curve, uint64_t time, uint64_t bytes) const;

  uint64_t start_;
  std::set<uint64_t> anchors_;
  size_t budget_;
  size_t calls_seen_ = 0;
  uint64_t last_work_ = 0;
  bool is_whole_ = true;
  uint64_t bin_width_ = 1024;
  std::vector<Window> windows_;
  std::map<uint32_t, Summary> tracks_;
  std::vector<Kept> slices_;
  std::set<std::string, std::less<>> names_;
  std::map<int, Curve> curves_;
  std::map<int, Curve> piece_curves_;
};

}  // namespace cuvet::profile
