// Fast 64-bit hashes for telling stacks, strings and images apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace cuvet::interposer {

inline uint64_t mix(uint64_t state, uint64_t word) {
  const __uint128_t product = static_cast<__uint128_t>(state ^ word ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
  // Rotating the old state in keeps mix(a, b) apart from mix(b, a).
  return (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) + (state << 23 | state >> 41);
}

inline uint64_t load_word(const void* address) {
  uint64_t word = 0;
  __builtin_memcpy(&word, address, sizeof word);
  return word;
}

inline uint64_t hash_bytes(const void* data, size_t size) {
  const auto* bytes = static_cast<const uint8_t*>(data);
  uint64_t state = mix(0, size);
  for (; size >= 8; size -= 8, bytes += 8) state = mix(state, load_word(bytes));
  uint64_t tail = 0;
  for (size_t i = 0; i < size; ++i) tail = tail << 8 | bytes[i];
  return mix(state, tail);
}

}  // namespace cuvet::interposer
