// Values that each cover a stretch of addresses, found by the stretches that they overlap.
#pragma once

#include <bit>
#include <cstdint>
#include <map>

namespace cuvet::accesses {

// The stretches are kept apart by their length, to a power of two. Among stretches of about one length, those that
// reach an address all begin shortly before it, so a search by beginning finds them without looking at the others.
template <class Value>
class Intervals {
 public:
  enum class Verdict : uint8_t { kKeep, kErase, kStop };
  enum class Lengths : uint8_t { kAny, kNoShorter, kNoLonger };

  // The value with this stretch for which `is_it` holds; null if there is none. A stretch must not be empty.
  template <class IsIt>
  Value* find(uint64_t begin, uint64_t length, IsIt is_it) {
    auto [each, end] = by_length_[std::bit_width(length)].equal_range(begin);
    while (each != end && !is_it(each->second)) ++each;
    return each == end ? nullptr : &each->second;
  }

  Value& add(uint64_t begin, uint64_t length, Value value) {
    ++size_;
    return by_length_[std::bit_width(length)].emplace(begin, std::move(value))->second;
  }

  // Shows `visit` every value whose stretch overlaps this one and has a wanted length, and maybe a few more.
  template <class Visit>
  void for_each_near(uint64_t begin, uint64_t length, Lengths wanted, Visit visit) {
    const uint64_t own_width = std::bit_width(length);
    for (auto& [width, values] : by_length_) {
      if (wanted == Lengths::kNoShorter ? width < own_width : wanted == Lengths::kNoLonger && width > own_width)
        continue;
      const uint64_t longest = UINT64_MAX >> (64 - width);
      auto each = values.lower_bound(begin - std::min(begin, longest - 1));
      while (each != values.end() && each->first < begin + length) {
        const Verdict verdict = visit(each->second);
        if (verdict == Verdict::kStop) return;
        each = verdict == Verdict::kErase ? (--size_, values.erase(each)) : std::next(each);
      }
    }
  }

  template <class Visit>
  void for_each(Visit visit) {
    for_each_near(0, UINT64_MAX, Lengths::kAny, visit);
  }

  [[nodiscard]] size_t size() const { return size_; }
  void clear() { by_length_.clear(), size_ = 0; }

 private:
  std::map<uint64_t, std::multimap<uint64_t, Value>> by_length_;  // by the bits in the length, then by beginning
  size_t size_ = 0;
};

}  // namespace cuvet::accesses
