// Follows how many bytes each stack holds through a run, and tells which of the user's lines keep gaining more.
#pragma once

#include <unordered_map>

#include "analyzer/model/stack_marks.h"
#include "analyzer/rules/rule.h"

namespace cuvet::rules {

inline constexpr std::string_view kBlockNoun = "block";

// What one stack holds on one device, or all the stacks through one line.
struct Holding {
  Site site;  // the first allocation
  int device = model::kNoDevice;
  std::string_view noun;
  uint64_t bytes = 0;
  uint64_t count = 0;
  // These are 0 unless it keeps growing.
  uint64_t bytes_gained = 0;
  uint64_t count_gained = 0;
  uint64_t steps = 0;  // how often it allocated meanwhile

  // What it gains in so many steps of a loop, if it allocated a whole number of times in each of about that many.
  [[nodiscard]] uint64_t gain_in(uint64_t loop_steps) const;
  // "1.2 GiB in 300 tensors, growing by 4 MiB a step"
  [[nodiscard]] std::string text() const;
};

class Holders {
 public:
  explicit Holders(const model::StackMarks& marks) : marks_(marks) {}

  // Must see every launch. Progress is counted in launches, since much of a short run's time goes into starting up.
  void follow(const Step& step);
  void add(const Site& site, int device, std::string_view noun, uint64_t bytes);
  void remove(const Site& site, int device, uint64_t bytes);

  [[nodiscard]] size_t stacks() const { return series_.size(); }
  // Those that hold anything now.
  [[nodiscard]] std::vector<Holding> holdings() const;
  // Those that grew for most of the run and up to its end, with what they held before the program began to clean up.
  [[nodiscard]] std::vector<Holding> growing_throughout() const;

 private:
  struct Level {
    uint64_t bytes = 0;
    uint64_t count = 0;
    // As of the latest allocation:
    uint64_t allocations = 0;
    uint64_t launches = 0;
    uint64_t passes = 0;
  };
  struct Series {
    Holding holding;
    Level now;
    Level latest_high;  // just after the latest allocation
    // The lowest level in each interval of so many allocations. That leaves out what a step holds only for a while.
    std::vector<Level> floors;
    uint64_t interval = 1;
  };

  void count_passes(uint32_t stack);
  [[nodiscard]] Holding with_growth(const Series& series, uint64_t least_launches) const;

  const model::StackMarks& marks_;
  std::unordered_map<uint64_t, Series> series_;
  uint64_t launches_ = 0;
  uint64_t passes_ = 0;       // how often the program has gone into a model
  uint32_t entry_stack_ = 0;  // of the first allocation in the present pass; 0 outside models
};

// Merges the holdings of each line, largest first.
std::vector<Holding> by_line(std::vector<Holding> holdings, Circumstances& circumstances);

}  // namespace cuvet::rules
