// What is known of a register: its number if that is known, and in any case what it is based on.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "analyzer/kernels/grid/algebra.h"

namespace cuvet::kernels {

// Sets of sources, each kept once and known by its number.
class SourceSets {
 public:
  using Id = uint32_t;
  static constexpr Id kEmpty = 0;

  SourceSets() { of({}); }

  // The sources must be in ascending order.
  Id of(std::vector<Source> sources);
  Id unite(Id a, Id b) { return a == b || b == kEmpty ? a : a == kEmpty ? b : unite_different(a, b); }
  [[nodiscard]] std::span<const Source> members(Id id) const { return *sets_[id]; }
  [[nodiscard]] bool has(Id id, Source source) const;
  [[nodiscard]] bool has_symbol(Id id) const { return id != kEmpty && sets_[id]->back() >= kFirstSymbolSource; }
  // How many sources the sets hold together.
  [[nodiscard]] size_t size() const { return size_; }

 private:
  Id unite_different(Id a, Id b);

  std::map<std::vector<Source>, Id> ids_;
  std::vector<const std::vector<Source>*> sets_;
  std::unordered_map<uint64_t, Id> unions_;
  size_t size_ = 0;
};

struct Value {
  enum Mark : uint8_t {
    kForeign = 1,  // it may be an address that was read from memory, and so be based on none of its sources
    kSignal = 2,   // it depends on a volatile or atomic access
    kVaries = 4,   // it may differ within a warp
    kThreadX = 8,  // it is threadIdx.x itself
    // These follow the pointers that a run was told to watch.
    kPointer = 16,      // it is such a pointer, or one of its halves
    kFromPointer = 32,  // it depends on where such a pointer lies
    kCounter = 64,      // it depends on a word that the run was told is a counter
  };

  Number number;
  SourceSets::Id sources = SourceSets::kEmpty;
  uint8_t marks = 0;

  static Value data() { return {.marks = kForeign | kVaries}; }
  [[nodiscard]] bool has(Mark mark) const { return (marks & mark) != 0; }
  [[nodiscard]] bool moves_with_pointer() const { return has(kPointer) || has(kFromPointer); }
  [[nodiscard]] bool is_based() const { return sources != SourceSets::kEmpty && !has(kForeign); }
};

// The operations on values.
class Values {
 public:
  // A value that may be either of the two.
  Value join(const Value& a, const Value& b);
  // Whether joining `other` to `value` would leave it as it is.
  bool includes(const Value& value, const Value& other);
  Value compute(Op op, Type type, const Value& a, const Value& b);

  Algebra algebra;
  // Two sizes side by side can look like an address, but only sizes are multiplied. Where an address is scaled after
  // all, it ends up with no source, which a launch reports.
  bool scaling_drops_sources = false;
  SourceSets sets;
  // Whether anything was worked out from a watched pointer other than by adding and subtracting. Testing it for null,
  // and testing or rounding its lowest byte, do not count.
  bool has_tested_pointer = false;

 private:
  uint8_t pointer_marks(Op op, Type type, const Value& a, const Value& b, Number result);
};

}  // namespace cuvet::kernels
