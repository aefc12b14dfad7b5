#include "analyzer/kernels/grid/value.h"

#include <algorithm>
#include <iterator>

namespace cuvet::kernels {
namespace {

constexpr uint64_t kMaxAlignmentMask = 4095;
constexpr uint64_t kLargestCarry = 2;
constexpr uint32_t kWarpBits = 5;

// A variable's address is made up, so only differences and sums of it mean anything.
bool needs_true_address(Op op) { return op >= Op::kDivide && op <= Op::kFromFloat; }

bool is_scaling(Op op, const Value& b) {
  if (op == Op::kShiftLeft) return !b.number.is_constant() || b.number.base < 32;
  return op == Op::kMultiply || op == Op::kMultiplyHigh || op == Op::kDivide || op == Op::kRemainder;
}

bool is_alignment_test(Op op, const Value& a, const Value& b) {
  const auto is_small = [](const Value& each) {
    return each.number.is_constant() && each.number.base <= kMaxAlignmentMask;
  };
  return (op == Op::kAnd && (is_small(a) || is_small(b))) || (op == Op::kRemainder && is_small(b));
}

bool is_number(const Value& value, uint64_t number) {
  return !value.moves_with_pointer() && value.number.is_constant() && value.number.base == number;
}

// Machine code takes a pointer apart, and puts it together again, with these.
bool only_handles_halves(Op op, Type type, const Value& a, const Value& b) {
  if (a.has(Value::kFromPointer) || b.has(Value::kFromPointer) || type.bits < 32) return false;
  if (op == Op::kShiftLeft || op == Op::kShiftRight) return is_number(b, 32);
  const auto is_part = [](const Value& each) { return each.has(Value::kPointer) || is_number(each, 0); };
  return (op <= Op::kAdd || op == Op::kOr || op == Op::kEqual) && is_part(a) && is_part(b);
}

}  // namespace

SourceSets::Id SourceSets::of(std::vector<Source> sources) {
  const auto [entry, is_new] = ids_.try_emplace(std::move(sources), sets_.size());
  if (is_new) sets_.push_back(&entry->first), size_ += entry->first.size();
  return entry->second;
}

SourceSets::Id SourceSets::unite_different(Id a, Id b) {
  const auto [entry, is_new] = unions_.try_emplace(uint64_t{std::min(a, b)} << 32 | std::max(a, b));
  if (is_new) {
    std::vector<Source> all;
    std::ranges::set_union(*sets_[a], *sets_[b], std::back_inserter(all));
    entry->second = of(std::move(all));
  }
  return entry->second;
}

bool SourceSets::has(Id id, Source source) const { return std::ranges::binary_search(*sets_[id], source); }

Value Values::join(const Value& a, const Value& b) {
  const unsigned marks = ((a.marks | b.marks) & ~Value::kThreadX) | (a.marks & b.marks);
  return {algebra.are_same(a.number, b.number) ? a.number : Number{}, sets.unite(a.sources, b.sources),
          static_cast<uint8_t>(marks)};
}

bool Values::includes(const Value& value, const Value& other) {
  const Value both = join(value, other);
  return both.number.is_known() == value.number.is_known() && both.sources == value.sources &&
         both.marks == value.marks;
}

uint8_t Values::pointer_marks(Op op, Type type, const Value& a, const Value& b, Number result) {
  const bool shifts_by_half = (op == Op::kShiftLeft || op == Op::kShiftRight) && is_number(b, 32);
  // The carry out of a sum of lower halves only goes into the sum of the upper ones.
  if (shifts_by_half && op == Op::kShiftRight && result.is_constant() && result.base <= kLargestCarry) return 0;
  if (only_handles_halves(op, type, a, b)) {
    if (op != Op::kEqual) return Value::kPointer;
    if (is_number(a, 0) || is_number(b, 0)) return 0;
  }
  const Value& other = a.moves_with_pointer() ? b : a;
  if (op == Op::kAnd && !other.moves_with_pointer() && other.number.is_constant()) {
    const uint64_t mask = low_bits(other.number.base, type.bits);
    if (mask < kKeptAlignment) return 0;
    if (type.bits >= 32 && low_bits(~mask, type.bits) < kKeptAlignment) return Value::kFromPointer;
  }
  const bool is_linear = type.bits >= 32 && (op <= Op::kSubtract || shifts_by_half);
  if (!is_linear && result.is_known()) has_tested_pointer = true;
  return Value::kFromPointer;
}

Value Values::compute(Op op, Type type, const Value& a, const Value& b) {
  Value result{.sources = sets.unite(a.sources, b.sources)};
  if (op != Op::kMix && !(needs_true_address(op) && sets.has_symbol(result.sources)))
    result.number = algebra.compute(op, type, a.number, b.number);

  result.marks = (a.marks | b.marks) & (Value::kSignal | Value::kVaries | Value::kCounter);
  if (a.moves_with_pointer() || b.moves_with_pointer()) result.marks |= pointer_marks(op, type, a, b, result.number);
  if ((a.has(Value::kForeign) && !b.is_based()) || (b.has(Value::kForeign) && !a.is_based()))
    result.marks |= Value::kForeign;
  if (a.has(Value::kThreadX)) {
    if (op == Op::kExtend && type.bits >= 16) result.marks |= Value::kThreadX;
    const bool names_the_warp =
        op == Op::kShiftRight && b.number.is_constant() && static_cast<uint32_t>(b.number.base) >= kWarpBits;
    if (names_the_warp && !b.has(Value::kVaries)) result.marks &= ~Value::kVaries;
  }
  // A variable stays a source of its lower half, which marks that half as made up.
  const bool is_no_address = op == Op::kLess || op == Op::kEqual || is_alignment_test(op, a, b);
  const bool leaves_base = op == Op::kLowHalf || (scaling_drops_sources && is_scaling(op, b));
  if (is_no_address || (leaves_base && !sets.has_symbol(result.sources))) result.sources = SourceSets::kEmpty;
  return result;
}

}  // namespace cuvet::kernels
