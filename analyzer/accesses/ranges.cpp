#include "analyzer/accesses/ranges.h"

#include <algorithm>

namespace cuvet::accesses {
namespace {

// Two ranges with different pitches are compared row by row. A damaged trace can claim any number of rows.
constexpr uint64_t kMaxComparedRows = 1 << 20;

bool is_solid(const Range& range) { return range.extent() <= range.bytes(); }

bool overlaps_bytes(const Range& range, uint64_t begin, uint64_t end) {
  if (end <= range.address || begin >= end_of(range)) return false;
  if (is_solid(range) || begin <= range.address) return true;
  // The first row that ends after `begin` decides.
  const uint64_t layer = range.layers == 1 || range.layer_pitch == 0
                             ? 0
                             : std::min((begin - range.address) / range.layer_pitch, range.layers - 1);
  const uint64_t start = range.address + layer * range.layer_pitch;
  const uint64_t row = begin - start < range.width ? 0
                       : range.pitch == 0          ? range.rows
                                                   : (begin - start - range.width) / range.pitch + 1;
  return row < range.rows ? start + row * range.pitch < end
                          : layer + 1 < range.layers && start + range.layer_pitch < end;
}

// Different columns of one array never meet, however many rows they have.
bool are_different_columns(const Range& a, const Range& b) {
  const uint64_t pitch = a.pitch;
  const auto keeps_its_column = [&](const Range& range) { return range.layers == 1 || range.layer_pitch % pitch == 0; };
  if (pitch == 0 || b.pitch != pitch || !keeps_its_column(a) || !keeps_its_column(b)) return false;
  const auto& [first, second] = std::minmax(a, b, [](const Range& x, const Range& y) { return x.address < y.address; });
  const uint64_t distance = (second.address - first.address) % pitch;
  return distance >= first.width && second.width <= pitch - distance;
}

}  // namespace

bool overlap(const Range& a, const Range& b) {
  if (a.empty() || b.empty() || !overlaps_bytes(b, a.address, end_of(a))) return false;
  if (is_solid(a)) return true;
  if (!overlaps_bytes(a, b.address, end_of(b))) return false;
  if (is_solid(b)) return true;
  if (are_different_columns(a, b)) return false;
  const bool a_is_smaller = a.rows * a.layers <= b.rows * b.layers;
  const Range& walked = a_is_smaller ? a : b;
  for (uint64_t i = 0; i < std::min(walked.rows * walked.layers, kMaxComparedRows); ++i) {
    const uint64_t row = walked.address + i / walked.rows * walked.layer_pitch + i % walked.rows * walked.pitch;
    if (overlaps_bytes(a_is_smaller ? b : a, row, row + walked.width)) return true;
  }
  return false;
}

bool covers(const Range& outer, const Range& inner) {
  return !outer.empty() && is_solid(outer) && outer.address <= inner.address && end_of(outer) >= end_of(inner);
}

}  // namespace cuvet::accesses
