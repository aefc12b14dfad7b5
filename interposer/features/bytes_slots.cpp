#include "interposer/features/bytes_slots.h"

#include <bit>
#include <utility>

#include "interposer/features/state.h"
#include "interposer/support/x86_64_vectors.h"

namespace cuvet::interposer {
namespace {

constexpr size_t kMaxSlotWords = (size_t{512} << 10) / 8;
constexpr size_t kWordsInGroup = PaddedBytes::kGroupSize / 8;

// Encodes a group as a mask of its changed words followed by their differences, and brings `previous` up to date.
[[gnu::always_inline]] inline uint8_t* write_group(uint8_t* out, const uint8_t* bytes, uint64_t* previous,
                                                   HostRegions* regions, uintptr_t low_end) {
  const unsigned mask = differing_words(bytes, previous);
  *out++ = static_cast<uint8_t>(mask);
  for (unsigned changed = mask; changed != 0; changed &= changed - 1) {
    const auto i = static_cast<size_t>(std::countr_zero(changed));
    const uint64_t word = load_word(bytes + 8 * i);
    out = write_varint(out, word ^ std::exchange(previous[i], word));
    if (regions != nullptr) regions->examine(word, low_end);
  }
  return out;
}

}  // namespace

size_t BytesSlots::take_slot(Set& set, uint32_t tag, const PaddedBytes& block) {
  size_t way = std::min(place_among_four(set.tags, tag), place_among_four(set.tags, 0));
  if (way == kWays) way = mix(0, ++evictions_) % kWays;
  Slot& slot = set.slots[way];
  const size_t words = block.groups() * kWordsInGroup;
  if (slot.capacity < words) {
    if (words_.size() + words > kMaxSlotWords) {
      words_.clear();
      std::memset(sets_, 0, sizeof sets_);
    }
    if (words_.room(words) == nullptr) return kWays;
    slot = {static_cast<uint32_t>(words_.size()), static_cast<uint32_t>(words)};
    words_.advance(words);
  }
  set.tags[way] = tag;
  slot.size = static_cast<uint32_t>(block.view().size());
  std::memset(&words_[slot.first_word], 0, words * 8);
  return way;
}

[[gnu::hot]] void BytesSlots::put(Thread& thread, uint64_t site, const PaddedBytes& block, HostRegions* regions) {
  Payload& payload = thread.payload;
  const uint8_t* const bytes = block.view().data();
  const size_t size = block.view().size();
  const size_t groups = block.groups();
  uint8_t* const start = payload.room(groups + (groups * kWordsInGroup + 2) * kMaxVarintSize);
  if (start == nullptr) [[unlikely]]
    return;
  const auto put_nothing = [&] { *start = 0, payload.advance(1); };
  if (size == 0) return put_nothing();

  const uint64_t key = mix(site, size);
  const uint32_t tag = static_cast<uint32_t>(key >> 32) | 1;
  const size_t set_number = key % std::size(sets_);
  Set& set = sets_[set_number];
  size_t way = place_among_four(set.tags, tag);
  const bool from_zero = way == kWays || set.slots[way].size != size;
  if (from_zero) [[unlikely]] {
    way = take_slot(set, tag, block);
    if (way == kWays) return put_nothing();
  }

  uint64_t* const previous = &words_[set.slots[way].first_word];
  uint8_t* out = write_varint(write_varint(start, size), (set_number * kWays + way) << 1 | (from_zero ? 1 : 0));
  const uintptr_t low_end = HostRegions::end_of_low_mappings();
  for (size_t group = 0; group < groups; ++group)
    out = write_group(out, bytes + group * PaddedBytes::kGroupSize, previous + group * kWordsInGroup, regions, low_end);
  payload.advance(static_cast<size_t>(out - start));
}

}  // namespace cuvet::interposer
