#include "analyzer/kernels/grid/algebra.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

namespace cuvet::kernels {
namespace {

constexpr uint64_t kMaxRounds = uint64_t{1} << 31;
constexpr Wide kFar = Wide{1} << 110;  // beyond any form's reach
// A product with a factor of this size is put off, in case it turns out to be a division.
constexpr int64_t kLeastScalingFactor = 1 << 12;
// These keep the arithmetic on such products within 128 bits.
constexpr Wide kMaxScaledNumber = Wide{1} << 40;
constexpr Wide kMaxScalingFactor = Wide{1} << 70;
constexpr uint32_t kMaxScalingShift = 110;

Wide magnitude(Wide value) { return value < 0 ? -value : value; }

Wide floor_of(Wide dividend, Wide divisor) {
  if (std::has_single_bit(static_cast<uint64_t>(divisor)) && divisor >> 64 == 0)
    return dividend >> std::countr_zero(static_cast<uint64_t>(divisor));
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

Wide lowest_of(Type type) { return type.is_signed ? -(Wide{1} << (type.bits - 1)) : 0; }
Wide highest_of(Type type) { return lowest_of(type) + (Wide{1} << type.bits) - 1; }

// Gives a + b * factor, modulo 2 to the 64th.
Form plus_multiple(Form a, const Form& b, uint64_t factor) {
  a.base = static_cast<int64_t>(static_cast<uint64_t>(a.base) + static_cast<uint64_t>(b.base) * factor);
  for (size_t index = 0; index < kVariables; ++index)
    a.terms[index] = static_cast<int64_t>(a.terms[index] + b.terms[index] * factor);
  return a;
}

}  // namespace

void Algebra::start(const Box& box) {
  box_ = box;
  for (size_t index = 0; index < kThreadVariables; ++index) counts_[index] = box.variables[index].count;
  variables_ = kThreadVariables;
  split_.reset();
  terms_.clear();
  scaled_.clear();
}

Number Algebra::axis(size_t axis) {
  Form form{box_.first[axis]};
  for (size_t index = 0; index < kThreadVariables; ++index) {
    if (box_.variables[index].axis == axis && counts_[index] > 1) form.terms[index] = box_.variables[index].stride;
  }
  return make(form);
}

bool Algebra::varies(const Form& form, size_t variable) const {
  return form.terms[variable] != 0 && counts_[variable] > 1;
}

Number Algebra::make(const Form& form) {
  const auto base = static_cast<uint64_t>(form.base);
  for (size_t index = 0; index < variables_; ++index) {
    if (!varies(form, index)) continue;
    terms_.push_back(form.terms);
    return {base, static_cast<uint32_t>(terms_.size() - 1), Number::kLinear};
  }
  return Number::of(base);
}

Form Algebra::form_of(Number number) const {
  return {static_cast<int64_t>(number.base), number.is_constant() ? Terms{} : terms_[number.entry]};
}

Algebra::Bounds Algebra::bounds(const Form& form, size_t variables) const {
  Bounds result{form.base, form.base};
  for (size_t index = 0; index < variables; ++index) {
    const int64_t term = form.terms[index];
    if (term != 0) (term < 0 ? result.low : result.high) += Wide{term} * static_cast<int64_t>(counts_[index] - 1);
  }
  return result;
}

// Some threads are below the threshold and some are not. The variable with the largest step is cut where that changes.
void Algebra::split_before(const Form& form, Wide threshold) {
  size_t chosen = 0;
  Wide step = 0;
  for (size_t index = 0; index < kThreadVariables; ++index) {
    if (varies(form, index) && magnitude(form.terms[index]) > step) chosen = index, step = magnitude(form.terms[index]);
  }
  Form rest = form;
  rest.terms[chosen] = 0;
  auto [low, high] = bounds(rest, kThreadVariables);
  if (form.terms[chosen] < 0) std::tie(low, high, threshold) = std::tuple(-high, -low, 1 - threshold);
  const Wide count = counts_[chosen];
  const auto first_to_reach = [&](Wide start) {
    return std::clamp<Wide>(-floor_of(start - threshold, step), 0, count);
  };
  Wide first = first_to_reach(high);
  const Wide second = first_to_reach(low);
  if (first == 0 && second == count) first = count / 2;
  if (!split_) split_ = {Split::Way::kCut, chosen, static_cast<uint32_t>(first), static_cast<uint32_t>(second)};
}

// Makes the form stay between the limits. Its lowest value in the first round of each loop must lie between them.
bool Algebra::confine(const Form& form, Wide low, Wide high) {
  const Bounds threads = bounds(form, kThreadVariables);
  if (threads.high > high) return split_before(form, high + 1), false;
  std::array<Wide, 2> slacks = {high - threads.high, threads.low - low};
  for (size_t index = kThreadVariables; index < variables_; ++index) {
    if (!varies(form, index)) continue;
    const bool falls = form.terms[index] < 0;
    const Wide step = magnitude(form.terms[index]);
    Wide inner_reach = 0;
    for (size_t inner = index + 1; inner < variables_; ++inner) {
      if ((form.terms[inner] < 0) == falls) inner_reach += magnitude(form.terms[inner]) * (counts_[inner] - 1);
    }
    Wide& slack = slacks[falls ? 1 : 0];
    const Wide own_slack = slack - std::min(inner_reach, slack / 2);
    if (step * (counts_[index] - 1) > own_slack) counts_[index] = static_cast<uint64_t>(own_slack / step) + 1;
    slack -= step * (counts_[index] - 1);
  }
  return true;
}

// Takes a step toward making the form a constant.
void Algebra::narrow(const Form& form) {
  std::optional<size_t> smallest;
  for (size_t index = 0; index < variables_; ++index) {
    if (!varies(form, index)) continue;
    if (index >= kThreadVariables) counts_[index] = 1;
    if (index < kThreadVariables && (!smallest || counts_[index] < counts_[*smallest])) smallest = index;
  }
  if (smallest && !split_) split_ = {Split::Way::kEach, *smallest};
}

std::optional<uint64_t> Algebra::pin(Number number) {
  number = settle(number);
  if (number.shape == Number::kLinear) narrow(form_of(number));
  return number.is_known() && !split_ ? std::optional(number.base) : std::nullopt;
}

std::optional<Form> Algebra::exact(Number number, Type type) {
  number = settle(number);
  if (!number.is_known()) return std::nullopt;
  Form form{value_of(number.base, type)};
  if (number.is_constant()) return form;
  const unsigned spare = 64 - type.bits;
  for (size_t index = 0; index < variables_; ++index) {
    const auto term = static_cast<uint64_t>(terms_[number.entry][index]);
    form.terms[index] = counts_[index] > 1 ? static_cast<int64_t>(term << spare) >> spare : 0;
  }
  form.base -= ((bounds(form, kThreadVariables).low - lowest_of(type)) >> type.bits) * (Wide{1} << type.bits);
  return confine(form, lowest_of(type), highest_of(type)) ? std::optional(form) : std::nullopt;
}

std::optional<bool> Algebra::is_negative(const Form& form) {
  const bool starts_negative = bounds(form, kThreadVariables).low < 0;
  const bool stays = starts_negative ? confine(form, -kFar, -1) : confine(form, 0, kFar);
  return stays ? std::optional(starts_negative) : std::nullopt;
}

bool Algebra::are_same(Number a, Number b) const {
  if (a.shape == b.shape && a.entry == b.entry) return a.base == b.base;
  if (!a.is_known() || !b.is_known() || a.shape == Number::kScaled || b.shape == Number::kScaled) return false;
  const Form difference = plus_multiple(form_of(a), form_of(b), ~0ULL);
  const auto [low, high] = bounds(difference, variables_);
  return low == 0 && high == 0;
}

std::optional<Form> Algebra::floor_divide(const Form& form, Wide divisor) {
  if (const Wide whole = floor_of(bounds(form, variables_).low, divisor);
      bounds(form, variables_).high < (whole + 1) * divisor)
    return Form{whole};
  Form quotient;
  Form rest{form.base};
  for (size_t index = 0; index < variables_; ++index) {
    if (!varies(form, index)) continue;
    quotient.terms[index] = static_cast<int64_t>(floor_of(form.terms[index] + (divisor - 1) / 2, divisor));
    rest.terms[index] = static_cast<int64_t>(form.terms[index] - quotient.terms[index] * divisor);
  }
  const auto [low, high] = bounds(rest, kThreadVariables);
  quotient.base = floor_of(low, divisor);
  const Wide window = quotient.base * divisor;
  if (high >= window + divisor && divisor >> 63 == 0 && box_.spare_variable() < kThreadVariables) {
    // After a whole period of a variable, the rest is where it began.
    for (size_t index = 0; index < kThreadVariables; ++index) {
      const auto period = static_cast<uint64_t>(divisor / std::gcd(static_cast<int64_t>(divisor), rest.terms[index]));
      if (!varies(rest, index) || period >= counts_[index]) continue;
      if (!split_) split_ = {Split::Way::kFactor, index, static_cast<uint32_t>(period)};
      return std::nullopt;
    }
  }
  return confine(rest, window, window + divisor - 1) ? std::optional(quotient) : std::nullopt;
}

// With d the nearest integer to 2^s / m, and e = m * d - 2^s, floor(x * m / 2^s) is floor((x + floor(x * e / 2^s)) /
// d). The inner floor is zero for a compiler's magic numbers, and changes slowly for an approximate reciprocal.
Number Algebra::settle(Number number) {
  if (number.shape != Number::kScaled) return number;
  const auto [x, factor, shift] = scaled_[number.entry];
  const Wide unit = Wide{1} << shift;
  if (factor % unit == 0) return make(plus_multiple({}, x, static_cast<uint64_t>(factor / unit)));
  const Bounds all = bounds(x, variables_);
  if ((all.low * factor) >> shift == (all.high * factor) >> shift) return Number::of((all.low * factor) >> shift);

  // A whole multiple of x is taken out first.
  const Wide whole = factor >> shift;
  const Wide fraction = factor - whole * unit;
  const Wide divisor = (unit + fraction / 2) / fraction;
  const Wide error = fraction * divisor - unit;
  const Wide start = bounds(x, kThreadVariables).low;
  const Wide drift = (start * error) >> shift;
  // The values of x that have the same drift.
  Wide low = -kFar;
  Wide high = kFar;
  if (error > 0) low = -floor_of(-drift * unit, error), high = floor_of((drift + 1) * unit - 1, error);
  if (error < 0) low = -floor_of((drift + 1) * unit - 1, -error), high = floor_of(-drift * unit, -error);
  if (!confine(x, low, high)) return {};
  const auto quotient = floor_divide({x.base + drift, x.terms}, divisor);
  return quotient ? make(plus_multiple(*quotient, x, static_cast<uint64_t>(whole))) : Number{};
}

// Gives floor(number * factor / 2^shift), or an unknown number if that is too large to be put off.
Number Algebra::scale(Number number, Type type, Wide factor, uint32_t shift) {
  const auto x = exact(number, type);
  if (!x) return {};
  if (magnitude(bounds(*x, kThreadVariables).low) > kMaxScaledNumber ||
      !confine(*x, -2 * kMaxScaledNumber, 2 * kMaxScaledNumber))
    return {};
  scaled_.push_back({*x, factor, shift});
  return {0, static_cast<uint32_t>(scaled_.size() - 1), Number::kScaled};
}

bool Algebra::fits(const Scaled& scaled, Type type) const {
  const auto [low, high] = bounds(scaled.x, variables_);
  const auto is_within = [&](Wide x) {
    const Wide value = (x * scaled.factor) >> scaled.shift;
    return value >= lowest_of(type) && value <= highest_of(type);
  };
  return is_within(low) && is_within(high);
}

Number Algebra::add(Number a, Number b, int64_t sign) {
  if (b.shape == Number::kScaled && sign > 0) std::swap(a, b);
  b = settle(b);
  if (a.shape == Number::kScaled && b.is_known()) {
    // Adding a multiple of x only changes the factor.
    Scaled sum = scaled_[a.entry];
    const Form addend = form_of(b);
    size_t index = 0;
    while (index + 1 < variables_ && !varies(sum.x, index)) ++index;
    const Wide multiple = varies(sum.x, index) ? Wide{addend.terms[index]} / sum.x.terms[index] : 0;
    const Bounds rest = bounds(plus_multiple(addend, sum.x, -static_cast<uint64_t>(multiple)), variables_);
    if (rest.low == 0 && rest.high == 0 && magnitude(multiple) < kMaxScalingFactor >> sum.shift) {
      sum.factor += sign * multiple * (Wide{1} << sum.shift);
      scaled_.push_back(sum);
      if (magnitude(sum.factor) < kMaxScalingFactor)
        return {0, static_cast<uint32_t>(scaled_.size() - 1), Number::kScaled};
    }
  }
  a = settle(a);
  if (!a.is_known() || !b.is_known()) return {};
  if (b.is_constant()) return a.base += sign * b.base, a;
  if (a.is_constant() && sign > 0) return b.base += a.base, b;
  return make(plus_multiple(form_of(a), form_of(b), sign));
}

Number Algebra::multiply(Number a, Number b) {
  a = settle(a);
  b = settle(b);
  if (!a.is_known() || !b.is_known()) return {};
  if (a.is_constant()) std::swap(a, b);
  const auto factor = pin(b);
  if (!factor) return {};
  const Form x = form_of(a);
  const auto signed_factor = static_cast<int64_t>(*factor);
  if (const auto [low, high] = bounds(x, variables_);
      magnitude(signed_factor) >= kLeastScalingFactor && low > -kMaxScaledNumber && high < kMaxScaledNumber) {
    scaled_.push_back({x, signed_factor, 0});
    return {0, static_cast<uint32_t>(scaled_.size() - 1), Number::kScaled};
  }
  return make(plus_multiple({}, x, *factor));
}

Number Algebra::shift_right(Number number, Type type, uint32_t count) {
  count = std::min(count, 64U);
  if (number.shape == Number::kScaled) {
    Scaled shifted = scaled_[number.entry];
    if (fits(shifted, type) && shifted.shift + count <= kMaxScalingShift) {
      shifted.shift += count;
      scaled_.push_back(shifted);
      return {0, static_cast<uint32_t>(scaled_.size() - 1), Number::kScaled};
    }
  }
  const auto form = exact(number, type);
  const auto quotient = form ? floor_divide(*form, Wide{1} << count) : std::nullopt;
  return quotient ? make(*quotient) : Number{};
}

Number Algebra::divide(Op op, Type type, Number a, Number b) {
  const auto bits = pin(b);
  const auto dividend = exact(a, type);
  if (!bits || !dividend || value_of(*bits, type) == 0) return {};
  const Wide divisor = value_of(*bits, type);
  const auto rounds_up = is_negative(*dividend);
  if (!rounds_up) return {};
  const auto floor =
      floor_divide({dividend->base + (*rounds_up ? magnitude(divisor) - 1 : 0), dividend->terms}, magnitude(divisor));
  if (!floor) return {};
  if (op == Op::kDivide) return make(plus_multiple({}, *floor, divisor < 0 ? ~0ULL : 1));
  return make(plus_multiple(*dividend, *floor, -static_cast<uint64_t>(magnitude(divisor))));
}

Number Algebra::compare(Op op, Type type, Number a, Number b) {
  if (op == Op::kEqual) {
    const auto difference = exact(add(a, b, -1), {type.bits, true});
    if (!difference) return {};
    uint64_t step = 0;
    for (const int64_t term : difference->terms) step = std::gcd(step, static_cast<uint64_t>(magnitude(term)));
    if (step != 0 && difference->base % step != 0) return Number::of(0);
    const auto below = is_negative(*difference);
    if (!below || *below) return below ? Number::of(0) : Number{};
    const auto equal = is_negative({difference->base - 1, difference->terms});
    return equal ? Number::of(*equal ? 1 : 0) : Number{};
  }
  auto left = exact(a, type);
  const auto right = exact(b, type);
  if (!left || !right) return {};
  left->base -= right->base;
  for (size_t index = 0; index < variables_; ++index) {
    if (__builtin_sub_overflow(left->terms[index], right->terms[index], &left->terms[index])) return {};
  }
  const auto less = is_negative(*left);
  return less ? Number::of(*less ? 1 : 0) : Number{};
}

// The form must not be negative.
uint64_t Algebra::possible_bits(const Form& form) const {
  auto bits = static_cast<uint64_t>(form.base);
  for (size_t index = 0; index < variables_; ++index) {
    if (!varies(form, index)) continue;
    const auto term = static_cast<uint64_t>(form.terms[index]);
    const uint64_t own =
        low_bits(~0ULL, std::bit_width(term * (counts_[index] - 1))) & ~low_bits(~0ULL, std::countr_zero(term));
    if (form.terms[index] < 0 || (bits & own) != 0) {
      // Parts that overlap carry into each other.
      for (const int64_t each : form.terms) bits |= static_cast<uint64_t>(each);
      const auto highest = static_cast<uint64_t>(bounds(form, variables_).high);
      return low_bits(~0ULL, std::bit_width(highest)) & ~low_bits(~0ULL, std::countr_zero(bits));
    }
    bits |= own;
  }
  return bits;
}

// A run of ones from bit i up to bit j keeps floor(x / 2^i) * 2^i - floor(x / 2^j) * 2^j.
Number Algebra::masked(const Form& form, uint64_t mask) {
  Form result;
  for (uint64_t edges = mask ^ (mask << 1); edges != 0; edges &= edges - 1) {
    const int bit = std::countr_zero(edges);
    const auto quotient = floor_divide(form, Wide{1} << bit);
    if (!quotient) return {};
    result = plus_multiple(result, *quotient, (mask >> bit & 1) != 0 ? 1ULL << bit : -(1ULL << bit));
  }
  return make(result);
}

Number Algebra::bitwise(Op op, Type type, Number a, Number b) {
  type.is_signed = false;
  if (a.is_constant()) std::swap(a, b);
  // The bits above a mask do not matter, so the other number may wrap there.
  const uint64_t mask = low_bits(b.base, type.bits);
  const bool is_masked = op == Op::kAnd && b.is_constant();
  a = settle(a);
  const auto x = is_masked && a.is_known() && mask >> (type.bits - 1) == 0 ? form_of(a) : exact(a, type);
  const auto y = exact(b, type);
  if (!x || !y) return {};
  Number common = Number::of(0);
  if (is_masked) return masked(*x, mask);
  if ((possible_bits(*x) & possible_bits(*y)) != 0) {
    const auto bits = pin(make(*y));
    common = bits ? masked(*x, *bits) : Number{};
  }
  if (op == Op::kAnd || !common.is_known()) return common;
  return make(plus_multiple(plus_multiple(*x, *y, 1), form_of(common), op == Op::kOr ? -1ULL : -2ULL));
}

Number Algebra::compute(Op op, Type type, Number a, Number b) {
  if (a.is_constant() && b.is_constant()) {
    const auto value = evaluate(op, type, a.base, b.base);
    return value ? Number::of(*value) : Number{};
  }
  if (!a.is_known() || !b.is_known()) {
    // One known input can settle a result.
    const Number known = a.is_known() ? a : b;
    const uint64_t ones = low_bits(~0ULL, type.bits);
    const uint64_t settled = op == Op::kOr ? ones : 0;
    const bool can_settle = op == Op::kAnd || op == Op::kOr || op == Op::kMultiply;
    return can_settle && known.is_constant() && (known.base & ones) == settled ? Number::of(settled) : Number{};
  }
  switch (op) {
    case Op::kMove:
    case Op::kLowHalf: return a;
    case Op::kAdd: return add(a, b, 1);
    case Op::kSubtract: return add(a, b, -1);
    case Op::kMultiply: return multiply(a, b);
    case Op::kDivide:
    case Op::kRemainder: return divide(op, type, a, b);
    case Op::kAnd:
    case Op::kOr:
    case Op::kXor: return bitwise(op, type, a, b);
    case Op::kLess:
    case Op::kEqual: return compare(op, type, a, b);
    case Op::kExtend: {
      if (a.shape == Number::kScaled && fits(scaled_[a.entry], type)) return a;
      const auto form = exact(a, type);
      return form ? make(*form) : Number{};
    }
    default: break;
  }
  if (op == Op::kMultiplyHigh && a.is_constant()) std::swap(a, b);
  const auto second = pin(b);
  if (!second) return {};
  const auto count = static_cast<uint32_t>(*second);
  if (op == Op::kMultiplyHigh) return scale(a, type, value_of(*second, type), type.bits);
  if (op == Op::kShiftRight) return shift_right(a, type, count);
  if (op == Op::kShiftLeft) {
    a = settle(a);
    return a.is_known() ? make(plus_multiple({}, form_of(a), count >= 64 ? 0 : 1ULL << count)) : a;
  }
  const auto first = pin(a);
  return first ? compute(op, type, Number::of(*first), Number::of(*second)) : Number{};
}

std::optional<size_t> Algebra::open_loop() {
  if (variables_ == kVariables) return std::nullopt;
  counts_[variables_] = kMaxRounds;
  return variables_++;
}

Number Algebra::advance(Number number, size_t variable, uint64_t step) {
  Form form = form_of(number);
  form.terms[variable] = static_cast<int64_t>(step);
  return make(form);
}

Number Algebra::substitute(Number number, size_t variable, uint64_t value) {
  if (number.shape == Number::kScaled && scaled_[number.entry].x.terms[variable] != 0) {
    Scaled scaled = scaled_[number.entry];
    scaled.x.base += Wide{std::exchange(scaled.x.terms[variable], 0)} * value;
    scaled_.push_back(scaled);
    return {0, static_cast<uint32_t>(scaled_.size() - 1), Number::kScaled};
  }
  if (number.shape != Number::kLinear || terms_[number.entry][variable] == 0) return number;
  Form form = form_of(number);
  form.base += Wide{std::exchange(form.terms[variable], 0)} * value;
  return make(form);
}

}  // namespace cuvet::kernels
