// Comparing and summing bytes with the vector instructions that every x86-64 processor has.
#pragma once

#include <emmintrin.h>

#include <cstddef>
#include <cstdint>

namespace cuvet::interposer {

inline constexpr size_t kVectorSize = 16;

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

inline uint32_t sum_of_lanes(__m128i lanes) {
  lanes = _mm_add_epi32(lanes, _mm_srli_si128(lanes, 8));
  return static_cast<uint32_t>(_mm_cvtsi128_si32(_mm_add_epi32(lanes, _mm_srli_si128(lanes, 4))));
}

// Copies `size` bytes, and returns what trace::checksum() would for them. It may read up to kVectorSize bytes past the
// end of `from`, and write as many zeros past the end of `to`.
inline uint32_t copy_with_checksum(uint32_t sum, uint32_t position, uint8_t* to, const uint8_t* from, size_t size) {
  const __m128i zero = _mm_setzero_si128();
  const __m128i places = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  __m128i wanted = _mm_cmplt_epi8(places, _mm_set1_epi8(static_cast<char>(size % kVectorSize)));
  __m128i plain = zero;
  __m128i by_vector = zero;
  __m128i within_vector = zero;
  // The loop runs backwards, so that only its first vector needs masking. Adding up the running total in `by_vector`
  // then counts each vector once for every vector before it, which weights it by its position.
  for (size_t at = size / kVectorSize * kVectorSize + kVectorSize; at != 0; wanted = _mm_set1_epi8(-1)) {
    at -= kVectorSize;
    const __m128i bytes = _mm_and_si128(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)), wanted);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + at), bytes);
    by_vector = _mm_add_epi32(by_vector, plain);
    plain = _mm_add_epi32(plain, _mm_sad_epu8(bytes, zero));
    within_vector =
        _mm_add_epi32(within_vector, _mm_madd_epi16(_mm_unpacklo_epi8(bytes, zero), _mm_unpacklo_epi8(places, zero)));
    within_vector =
        _mm_add_epi32(within_vector, _mm_madd_epi16(_mm_unpackhi_epi8(bytes, zero), _mm_unpackhi_epi8(places, zero)));
  }
  // The checksum adds 1 to each byte, which is where the terms with `count` come from.
  const auto count = static_cast<uint32_t>(size);
  const uint32_t by_position = sum_of_lanes(_mm_add_epi32(_mm_slli_epi32(by_vector, 4), within_vector));
  return sum + (sum_of_lanes(plain) + count) * (2 * position + 1) + 2 * by_position + count * (count - 1);
}

}  // namespace cuvet::interposer
