// The arithmetic of the small form on known values, exactly.
#pragma once

#include <cstdint>
#include <optional>

#include "analyzer/kernels/program.h"

namespace cuvet::kernels {

using Wide = __int128_t;

inline uint64_t low_bits(uint64_t value, uint64_t count) { return count >= 64 ? value : value & ((1ULL << count) - 1); }

// The number that the bits stand for in the type.
inline Wide value_of(uint64_t bits, Type type) {
  const unsigned spare = 64 - type.bits;
  return type.is_signed ? Wide{static_cast<int64_t>(bits << spare) >> spare} : Wide{bits << spare >> spare};
}

inline bool is_arithmetic(Op op) { return op < Op::kSelect; }

// Gives nothing where the result is not defined, as for a division by zero.
std::optional<uint64_t> evaluate(Op op, Type type, uint64_t a, uint64_t b);

// A comparison of floating-point numbers is the set of outcomes for which it holds.
enum FloatTest : uint8_t { kIfLess = 1, kIfEqual = 2, kIfGreater = 4, kIfUnordered = 8, kFlushesToZero = 16 };
inline constexpr uint8_t kFloatTests = 32;

// The type has 32 or 64 bits.
bool floats_pass(uint8_t test, Type type, uint64_t a, uint64_t b);

}  // namespace cuvet::kernels
