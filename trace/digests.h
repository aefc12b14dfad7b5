// How --hash-buffers divides memory into pages and hashes them. interposer/features/digests/hash_kernel.h does the same
// in PTX.
//
// A kDigests record holds one buffer of the call in progress: its place (the offset of its pointer among a kernel's
// arguments, or its number in a graph launch), address, size and flags; each page's digest before the call, as 32-bit
// words; and those XORed with the digests after it, without trailing zeros. A copy has only the first, taken after it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace cuvet::trace {

// The host can write it without any call.
inline constexpr uint64_t kHostCanWrite = 1;
// What the call put there starts with addresses, which differ from run to run.
inline constexpr uint64_t kHoldsAddresses = 2;

// Pages start at the buffer's address, rounded down to this.
inline constexpr uint64_t kPageAlignment = 16;

// A pointer does not say where its tensor ends, so a buffer is hashed in pages. The first pages have 512 bytes, the
// unit of a caching allocator. Later ones grow, with 16 pages to each doubling of the offset. Their bounds do not
// depend on the buffer's address, so two runs can be compared.
constexpr size_t page_at(uint64_t offset) {
  const uint64_t row = offset >> 9;
  const auto width = static_cast<unsigned>(std::bit_width(row));
  const unsigned shift = width <= 5 ? 0 : width - 5;
  return size_t{shift} * 16 + (row >> shift);
}

constexpr uint64_t page_start(size_t page) { return page < 32 ? page << 9 : (page % 16 + 16) << (page / 16 - 1 + 9); }

constexpr size_t page_count(uint64_t address, uint64_t size) {
  return size == 0 ? 0 : page_at(address % kPageAlignment + size - 1) + 1;
}

static_assert(page_at(page_start(100)) == 100 && page_at(page_start(100) - 1) == 99 && page_start(32) == 16384);

// A page's digest is the folded sum of this over its words. Zeros add nothing, so bytes outside the buffer count as 0.
constexpr uint64_t hash_word(uint64_t word, uint64_t offset) {
  word = (word ^ word >> 32) * (offset * 0x9e3779b97f4a7c15 + 0xbf58476d1ce4e5b9);
  word = (word ^ word >> 32) * 0x94d049bb133111eb;
  return word ^ word >> 32;
}

constexpr uint32_t fold(uint64_t sum) { return static_cast<uint32_t>(sum * 0x9e3779b97f4a7c15 >> 32); }

}  // namespace cuvet::trace
