// See docs/rules/growth.md.
#include <utility>

#include "analyzer/model/pieces.h"
#include "analyzer/rules/abandoned.h"
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

// Either this many objects pile up, or this many bytes that are never given back.
constexpr uint64_t kLeastGrowth = 64;
constexpr uint64_t kLeastGrownBytes = uint64_t{256} << 20;
constexpr size_t kSamples = 64;
constexpr size_t kParts = 8;
constexpr size_t kLeastRisingParts = 5;

struct PiledUp {
  Thing first;
  uint64_t peak;
  uint64_t peak_bytes;
  bool rises_throughout;
  bool only_swells;  // there are no more of them, only larger ones

  [[nodiscard]] Words words() const {
    if (only_swells) {
      return {
          fmt::format("what this line allocates keeps getting larger through the run, to {}", size_text(peak_bytes)),
          "look for a buffer that is replaced by a longer one at each step, and give it a limit"};
    }
    return {fmt::format("what this line creates keeps piling up through the run, to {}{}", first.counted(peak),
                        peak_bytes == 0 ? "" : fmt::format(" ({})", size_text(peak_bytes))),
            "release or reuse each one when its step is over; look for a list or a cache that only grows"};
  }
};

class Growth : public Rule {
 public:
  explicit Growth(const Setting& setting) : Rule(setting), pieces_(setting.pieces) {}

  // Progress is counted in launches and waits, not in time, most of which a short run spends starting up.
  void inspect(const Step& step) override {
    abandoned_.follow(step);
    if (step.node || !is_progress(step) || progress_++ % interval_ != 0) return;
    if (sample_count_ == kSamples) halve();
    ++sample_count_;
  }

  void created(const Object& object) override {
    if (!is_counted(object)) return;
    Series& series = caught_up(series_[series_of(object)]);
    if (!series.first.created) series.first = object;
    has_news_ = true;
    series.bytes += object.size;
    series.most_bytes = std::max(series.most_bytes, series.bytes);
    if (++series.live <= series.peak) return;
    series.peak = series.live, series.peak_bytes = series.bytes;
    abandoned_.note_peak(object);
  }

  void ended(const Object& object) override {
    const auto found = is_counted(object) ? series_.find(series_of(object)) : series_.end();
    if (found == series_.end() || found->second.live == 0) return;
    --caught_up(found->second).live;
    found->second.bytes -= object.size;
  }

  void finish() override {
    for (auto& [key, series] : series_) {
      // The line that happened to enlarge a pool is not the one to blame.
      if (pieces_.is_for_followed_pool(series.first)) continue;
      const bool are_many = caught_up(series).peak >= kLeastRisingParts;
      const bool rises =
          are_many && keeps_rising(series, &Sample::live) && is_much(series, series.samples.front().live);
      const bool piles_up =
          rises || (are_many && is_kept(series) && abandoned_.are_abandoned(key) && is_much(series, 0));
      if (!piles_up && !keeps_swelling(series)) continue;
      Observation observation = observed(
          series.first.created,
          PiledUp{Thing(series.first), series.peak, piles_up ? series.peak_bytes : series.bytes, rises, !piles_up});
      observation.claim.subject = noun_of(series.first);
      observation.may_be_housekeeping = may_be_runtimes_own(model, series.first);
      observation.needs_whole_trace = true;
      observation.same_bug_as = "leak";
      reporter.add(std::move(observation));
    }
  }

  // What a process abandons is a leak if it exits, and that rule can judge it exactly.
  void grade(Observation& observation, Circumstances& circumstances) override {
    if (circumstances.reached_exit && !observation.claim.facts.as<PiledUp>().rises_throughout) observation.dismiss();
  }

 private:
  struct Sample {
    uint64_t live;
    uint64_t bytes;
  };
  struct Series {
    Object first;
    uint64_t live = 0;
    uint64_t bytes = 0;
    uint64_t peak = 0;
    uint64_t peak_bytes = 0;
    uint64_t most_bytes = 0;
    std::vector<Sample> samples;  // at each interval; filled in only when the series is about to change
  };

  // A wait with nothing new to wait for is how an idle server checks on its GPU.
  bool is_progress(const Step& step) {
    if (const auto* wait = step.as<decode::Synchronize>()) return !wait->is_query && std::exchange(has_news_, false);
    const bool is_launch = step.as<decode::Launch>() != nullptr || step.as<decode::LaunchGraph>() != nullptr;
    has_news_ = has_news_ || is_launch || step.as<decode::Transfer>() != nullptr;
    return is_launch;
  }

  // A library's handles are counted through the memory and the other objects that it makes for them.
  static bool is_counted(const Object& object) {
    return object.created && !object.is_borrowed && !decode::is_library_handle(object.kind());
  }

  Series& caught_up(Series& series) const {
    series.samples.resize(sample_count_, {series.live, series.bytes});
    return series;
  }

  void halve() {
    for (auto& [key, series] : series_) {
      for (size_t i = 0; 2 * i < series.samples.size(); ++i) series.samples[i] = series.samples[2 * i];
      series.samples.resize((series.samples.size() + 1) / 2);
    }
    sample_count_ /= 2;
    interval_ *= 2;
  }

  // It never falls, rises in most parts of the run, and has not levelled off near the end.
  static bool keeps_rising(const Series& series, uint64_t Sample::* measure) {
    if (series.samples.size() < 2 * kParts) return false;
    const auto at = [&](size_t part) { return series.samples[part * series.samples.size() / kParts].*measure; };
    size_t rising = 0;
    for (size_t part = 1; part < kParts; ++part) {
      if (at(part) < at(part - 1)) return false;
      rising += at(part) > at(part - 1) ? 1 : 0;
    }
    return rising >= kLeastRisingParts && at(kParts - 1) > at(kParts - 2);
  }

  // A buffer that is replaced by ever larger ones grows although the count stays.
  static bool keeps_swelling(const Series& series) {
    return keeps_rising(series, &Sample::bytes) && series.bytes > series.most_bytes / 2 &&
           series.bytes >= series.samples.front().bytes + kLeastGrownBytes;
  }

  static bool is_kept(const Series& series) { return series.live > series.peak / 2; }

  // A few large blocks that the program releases in the end were simply its working set.
  static bool is_much(const Series& series, uint64_t at_start) {
    const uint64_t grown = series.peak - at_start;
    return grown >= kLeastGrowth || (is_kept(series) && series.peak_bytes / series.peak * grown >= kLeastGrownBytes);
  }

  const model::Pieces& pieces_;
  std::map<uint64_t, Series> series_;
  AbandonedObjects abandoned_;
  uint64_t progress_ = 0;
  uint64_t interval_ = 1;
  size_t sample_count_ = 0;
  bool has_news_ = false;  // there was work or a new object since the last wait
};

}  // namespace

std::unique_ptr<Rule> make_growth(const Setting& setting) { return make<Growth>(setting); }

}  // namespace cuvet::rules
