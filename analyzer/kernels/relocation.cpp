#include "analyzer/kernels/relocation.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace cuvet::kernels {
namespace {

// Where the trial puts the groups. Even with a group for every word, all stay within what may_be_address() accepts.
constexpr uint64_t kTrialSpacing = uint64_t{1} << 44;

void shift(Reach& reach, uint64_t distance) {
  for (Bytes& bytes : reach.certain) bytes.address += distance;
  if (!reach.certain.empty()) reach.lowest.address += distance, reach.highest.address += distance;
  if (!reach.possible.empty()) reach.possible.address += distance;
  if (!reach.first_conditional.empty()) reach.first_conditional.address += distance;
}

}  // namespace

std::vector<uint32_t> pointers_in(const Footprint& footprint) {
  std::vector<uint32_t> offsets;
  for (const Reach& reach : footprint.reaches) {
    if (reach.words.size() == 1) offsets.push_back(reach.words[0]);
  }
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return offsets;
}

Relocation::Relocation(Footprint footprint, std::span<const std::byte> arguments) : footprint_(std::move(footprint)) {
  std::multimap<uint64_t, uint64_t> ends;  // by start
  for (const Reach& reach : footprint_.reaches) {
    if (reach.words.size() != 1) continue;
    const uint64_t base = argument_at(arguments, reach.words[0]);
    Span span{base, base + 1};
    const auto include = [&](uint64_t begin, uint64_t end) {
      span = {std::min(span.begin, begin), std::max(span.end, end)};
    };
    if (!reach.certain.empty()) include(reach.lowest.address, reach.highest.address + 1);
    if (!reach.possible.empty()) include(reach.possible.address, reach.possible.end());
    ends.emplace(span.begin, span.end);
  }
  for (const auto& [begin, end] : ends) {
    if (groups_.empty() || begin >= groups_.back().end) groups_.push_back({begin, end});
    groups_.back().end = std::max(groups_.back().end, end);
  }
  for (const uint32_t offset : pointers_in(footprint_)) {
    const uint64_t address = argument_at(arguments, offset);
    pointers_.push_back({offset, address, group_at(address)});
  }
}

size_t Relocation::group_at(uint64_t address) const {
  const auto after = std::ranges::upper_bound(groups_, address, {}, &Span::begin);
  return after == groups_.begin() ? 0 : static_cast<size_t>(after - groups_.begin()) - 1;
}

std::optional<std::vector<uint64_t>> Relocation::shifts_to(std::span<const std::byte> arguments) const {
  std::vector<uint64_t> shifts(groups_.size());
  for (const Pointer& pointer : pointers_)
    shifts[pointer.group] = argument_at(arguments, pointer.offset) - pointer.address;
  for (const Pointer& pointer : pointers_) {
    const uint64_t address = argument_at(arguments, pointer.offset);
    const uint64_t distance = address - pointer.address;
    // Two ints side by side can pass for a pointer, and the trial lets a kernel test either for zero.
    const bool has_zero_half = !may_be_address(address) || static_cast<uint32_t>(address) == 0;
    if (distance != shifts[pointer.group] || distance % kKeptAlignment != 0 || has_zero_half) return std::nullopt;
  }
  std::vector<Span> moved = groups_;
  for (size_t group = 0; group < moved.size(); ++group) {
    moved[group] = {moved[group].begin + shifts[group], moved[group].end + shifts[group]};
    if (moved[group].end <= moved[group].begin) return std::nullopt;
  }
  std::ranges::sort(moved, {}, &Span::begin);
  const auto overlaps_next = [](const Span& span, const Span& next) { return span.end > next.begin; };
  if (std::ranges::adjacent_find(moved, overlaps_next) != moved.end()) return std::nullopt;
  return shifts;
}

std::optional<Footprint> Relocation::moved_to(std::span<const std::byte> arguments) const {
  const auto shifts = shifts_to(arguments);
  return shifts ? std::optional(moved_by(*shifts)) : std::nullopt;
}

Footprint Relocation::moved_by(const std::vector<uint64_t>& shifts) const {
  Footprint moved = footprint_;
  for (Reach& reach : moved.reaches) {
    if (reach.words.size() != 1) continue;
    shift(reach, shifts[std::ranges::lower_bound(pointers_, reach.words[0], {}, &Pointer::offset)->group]);
  }
  for (Bytes& bytes : moved.updated) bytes.address += shifts[group_at(bytes.address)];
  moved.steps = 0;
  return moved;
}

bool Relocation::holds_for(const KernelCode& code, const Launch& launch) const {
  std::vector<std::byte> arguments(launch.arguments.begin(), launch.arguments.end());
  for (const Pointer& pointer : pointers_) {
    // Moving by an odd multiple of the alignment changes the remainder by every larger power of two.
    const uint64_t place = (groups_.size() - pointer.group) * kTrialSpacing + (2 * pointer.group + 1) * kKeptAlignment;
    const uint64_t address = pointer.address - groups_[pointer.group].begin / kWindowBytes * kWindowBytes + place;
    std::memcpy(&arguments[pointer.offset], &address, sizeof address);
  }
  Footprint found =
      code.footprint({arguments, launch.grid, launch.block, pointers_in(footprint_), footprint_.counters});
  found.steps = 0;
  const auto shifts = shifts_to(arguments);
  return shifts && !found.tests_pointers && moved_by(*shifts) == found;
}

}  // namespace cuvet::kernels
