#include "analyzer/rules/holders.h"

#include <algorithm>
#include <tuple>

namespace cuvet::rules {
namespace {

constexpr size_t kMaxIntervals = 64;
constexpr size_t kPartsOfHistory = 8;
constexpr size_t kLeastGainingParts = 5;
constexpr uint64_t kLeastSteps = 8;

uint64_t key_of_holder(const Site& site, int device) {
  return uint64_t{site.stack} << 32 | static_cast<uint32_t>(device);
}

}  // namespace

std::string Holding::text() const {
  const std::string held = fmt::format("{} in {}", size_text(bytes), counted(count, noun));
  return steps == 0 ? held : fmt::format("{}, growing by {} a step", held, size_text(bytes_gained / steps));
}

uint64_t Holding::gain_in(uint64_t loop_steps) const {
  if (steps == 0) return 0;
  const uint64_t times = std::max<uint64_t>((steps + loop_steps / 2) / loop_steps, 1);
  return bytes_gained / steps * times * loop_steps;
}

void Holders::follow(const Step& step) {
  if (!step.node && (step.as<decode::Launch>() != nullptr || step.as<decode::LaunchGraph>() != nullptr)) ++launches_;
}

// Activations pile up from layer to layer just as a leak does from step to step. A new step shows by an allocation
// outside the model, or by its forward() starting over.
void Holders::count_passes(uint32_t stack) {
  using enum model::StackMark;
  if (!marks_.has(stack, kInModel)) {
    entry_stack_ = 0;
  } else if (entry_stack_ == 0) {
    entry_stack_ = stack;
    ++passes_;
  } else if (stack == entry_stack_ && marks_.has(stack, kInForward) && !marks_.has(stack, kInContainer)) {
    ++passes_;
  }
}

void Holders::add(const Site& site, int device, std::string_view noun, uint64_t bytes) {
  Series& series = series_[key_of_holder(site, device)];
  if (!series.holding.site) series.holding = {site, device, noun};
  // A pool takes its blocks from the driver on the way to a tensor, which would look like the start of a pass.
  if (noun != kBlockNoun) count_passes(site.stack);
  const bool starts_interval = series.now.allocations % series.interval == 0;
  series.now = {series.now.bytes + bytes, series.now.count + 1, series.now.allocations + 1, launches_, passes_};
  series.latest_high = series.now;
  if (!starts_interval) return;
  std::vector<Level>& floors = series.floors;
  if (floors.size() == kMaxIntervals) {
    for (size_t i = 0; i < kMaxIntervals / 2; ++i)
      floors[i] = std::ranges::min(floors[2 * i], floors[2 * i + 1], {}, &Level::bytes);
    floors.resize(kMaxIntervals / 2);
    series.interval *= 2;
  }
  floors.push_back(series.now);
}

void Holders::remove(const Site& site, int device, uint64_t bytes) {
  const auto found = series_.find(key_of_holder(site, device));
  if (found == series_.end() || found->second.now.count == 0) return;
  Series& series = found->second;
  series.now.bytes -= bytes;
  --series.now.count;
  if (series.now.bytes < series.floors.back().bytes) series.floors.back() = series.now;
}

// It grows if its floor never falls, rises in most parts of its history, and has not levelled off or stopped near the
// end. The last interval is left out, since it includes whatever the program frees as it ends.
Holding Holders::with_growth(const Series& series, uint64_t least_launches) const {
  Holding holding = series.holding;
  holding.bytes = series.now.bytes;
  holding.count = series.now.count;
  if (series.floors.size() <= 2 * kPartsOfHistory) return holding;
  const std::span<const Level> floors = std::span(series.floors).first(series.floors.size() - 1);
  const auto floor_of = [&](size_t part) {
    const size_t begin = part * floors.size() / kPartsOfHistory;
    const size_t end = (part + 1) * floors.size() / kPartsOfHistory;
    return std::ranges::min(floors.subspan(begin, end - begin), {}, &Level::bytes);
  };
  size_t gaining = 0;
  for (size_t part = 1; part < kPartsOfHistory; ++part) {
    if (floor_of(part).bytes < floor_of(part - 1).bytes) return holding;
    gaining += floor_of(part).bytes > floor_of(part - 1).bytes ? 1 : 0;
  }
  const Level& last = floors.back();
  if (gaining < kLeastGainingParts || last.bytes <= floor_of(kPartsOfHistory - 1).bytes) return holding;

  // The rate is measured from where the growth began, which may be after a warm-up.
  const Level& first = *std::ranges::find_if(floors, [&](const Level& each) { return each.bytes > floor_of(0).bytes; });
  const uint64_t launches = last.launches - first.launches;
  uint64_t steps = last.allocations - first.allocations;
  if (marks_.has(holding.site.stack, model::StackMark::kInModel)) steps = std::min(steps, last.passes - first.passes);
  const bool has_stopped = launches_ - series.now.launches > launches / kPartsOfHistory;
  if (steps < kLeastSteps || launches < std::max(least_launches, kLeastSteps) || has_stopped ||
      last.bytes <= first.bytes)
    return holding;
  holding.bytes_gained = last.bytes - first.bytes;
  holding.count_gained = last.count - std::min(last.count, first.count);
  holding.steps = steps;
  return holding;
}

std::vector<Holding> Holders::holdings() const {
  std::vector<Holding> found;
  for (const auto& [key, series] : series_) {
    if (series.now.count != 0) found.push_back(with_growth(series, 0));
  }
  return found;
}

std::vector<Holding> Holders::growing_throughout() const {
  std::vector<Holding> found;
  for (const auto& [key, series] : series_) {
    Holding holding = with_growth(series, launches_ / 2);
    if (holding.steps == 0) continue;
    holding.bytes = series.latest_high.bytes;
    holding.count = series.latest_high.count;
    found.push_back(holding);
  }
  return found;
}

std::vector<Holding> by_line(std::vector<Holding> holdings, Circumstances& circumstances) {
  const auto rank = [](const Holding& each) { return std::tuple(~each.bytes, each.site.stack, each.device); };
  std::ranges::sort(holdings, {}, rank);
  std::map<std::pair<uint64_t, int>, size_t> places;
  std::vector<Holding> lines;
  for (const Holding& each : holdings) {
    const auto [place, is_new] =
        places.try_emplace({circumstances.caller_of(each.site).line, each.device}, lines.size());
    if (is_new) {
      lines.push_back(each);
      continue;
    }
    Holding& line = lines[place->second];
    line.bytes += each.bytes;
    line.count += each.count;
    if (each.steps == 0) continue;
    // A stack may allocate several times in a step, as in a loop over layers. The rarest one tells the steps best.
    const uint64_t steps = line.steps == 0 ? each.steps : std::min(line.steps, each.steps);
    line.bytes_gained = line.gain_in(steps) + each.gain_in(steps);
    line.steps = steps;
  }
  std::ranges::sort(lines, {}, rank);
  return lines;
}

}  // namespace cuvet::rules
