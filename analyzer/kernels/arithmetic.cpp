#include "analyzer/kernels/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cuvet::kernels {
namespace {

float as_float(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }

uint64_t to_float_rounding_up(Wide number) {
  const auto nearest = static_cast<float>(number);
  return std::bit_cast<uint32_t>(static_cast<Wide>(nearest) < number ? std::nextafter(nearest, INFINITY) : nearest);
}

std::optional<uint64_t> from_float(float number, Type type) {
  if (std::isnan(number)) return std::nullopt;
  if (number >= std::ldexp(1.0F, type.bits)) return low_bits(~0ULL, type.bits);
  return number <= 0 ? 0 : static_cast<uint64_t>(number);
}

}  // namespace

bool floats_pass(uint8_t test, Type type, uint64_t a, uint64_t b) {
  const auto number = [&](uint64_t bits) -> double {
    if (type.bits == 64) return std::bit_cast<double>(bits);
    return (test & kFlushesToZero) != 0 && std::fpclassify(as_float(bits)) == FP_SUBNORMAL ? 0 : as_float(bits);
  };
  const double x = number(a);
  const double y = number(b);
  return (test & (x < y ? kIfLess : x == y ? kIfEqual : x > y ? kIfGreater : kIfUnordered)) != 0;
}

std::optional<uint64_t> evaluate(Op op, Type type, uint64_t a, uint64_t b) {
  const Wide x = value_of(a, type);
  const Wide y = value_of(b, type);
  const auto count = static_cast<uint32_t>(b);
  switch (op) {
    case Op::kMove:
    case Op::kLowHalf: return a;
    case Op::kExtend: return x;
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a - b;
    case Op::kMultiply: return a * b;
    case Op::kMultiplyHigh: return (static_cast<__uint128_t>(x) * static_cast<__uint128_t>(y)) >> type.bits;
    case Op::kShiftLeft: return count >= 64 ? 0 : a << count;
    case Op::kShiftRight: return x >> std::min(count, 64U);
    case Op::kDivide: return y == 0 ? std::nullopt : std::optional<uint64_t>(x / y);
    case Op::kRemainder: return y == 0 ? std::nullopt : std::optional<uint64_t>(x % y);
    case Op::kAnd: return low_bits(a & b, type.bits);
    case Op::kOr: return low_bits(a | b, type.bits);
    case Op::kXor: return low_bits(a ^ b, type.bits);
    case Op::kLess: return x < y;
    case Op::kEqual: return x == y;
    case Op::kCountOnes: return std::popcount(low_bits(a, type.bits));
    case Op::kBitWidth: return std::bit_width(low_bits(a, type.bits));
    case Op::kToFloat: return to_float_rounding_up(x);
    // The hardware's reciprocal may differ in the last bit. The division that uses it corrects for that.
    case Op::kReciprocal: return std::bit_cast<uint32_t>(1.0F / as_float(a));
    case Op::kFromFloat: return from_float(as_float(a), type);
    default: return std::nullopt;
  }
}

}  // namespace cuvet::kernels
