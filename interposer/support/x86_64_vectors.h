// Comparing words with the vector instructions that every x86-64 processor has.
#pragma once

#include <emmintrin.h>

#include <cstddef>
#include <cstdint>

namespace cuvet::interposer {

// A bit for each of eight words that differs between the two places.
inline unsigned differing_words(const void* first, const void* second) {
  const auto same_halves = [&](size_t pair) {
    return _mm_cmpeq_epi32(_mm_loadu_si128(static_cast<const __m128i*>(first) + pair),
                           _mm_loadu_si128(static_cast<const __m128i*>(second) + pair));
  };
  const __m128i halves =
      _mm_packs_epi16(_mm_packs_epi32(same_halves(0), same_halves(1)), _mm_packs_epi32(same_halves(2), same_halves(3)));
  const __m128i words = _mm_cmpeq_epi16(halves, _mm_set1_epi16(-1));
  return ~static_cast<unsigned>(_mm_movemask_epi8(_mm_packs_epi16(words, words))) & 0xff;
}

// The index of the first of the four values that equals `value`, or 4 if none does.
inline size_t place_among_four(const uint32_t (&values)[4], uint32_t value) {
  const __m128i same = _mm_cmpeq_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(values)),
                                       _mm_set1_epi32(static_cast<int>(value)));
  return static_cast<size_t>(__builtin_ctz(static_cast<unsigned>(_mm_movemask_ps(_mm_castsi128_ps(same))) | 16));
}

}  // namespace cuvet::interposer
