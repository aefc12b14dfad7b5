#include "analyzer/accesses/batches.h"

#include <algorithm>

namespace cuvet::accesses {
namespace {

bool is_target(const Range& range) { return range.access == decode::Access::kWrite; }

// A copy's source follows its target in the list, unless the source is an array.
const Range* source_after(const decode::Transfer& transfer, const Range& target) {
  const Range* next = &target + 1;
  const bool is_listed = next != transfer.ranges.data() + transfer.ranges.size();
  return is_listed && transfer.entry_of(*next).copy == transfer.entry_of(target).copy ? next : nullptr;
}

bool are_same_copy(const decode::Transfer& transfer, const Range& a, const Range& b) {
  if (!is_target(a) || a != b) return false;
  const Range* source_of_a = source_after(transfer, a);
  const Range* source_of_b = source_after(transfer, b);
  return source_of_a != nullptr && source_of_b != nullptr && *source_of_a == *source_of_b;
}

}  // namespace

std::optional<DependentCopies> dependent_copies(const decode::Transfer& transfer) {
  if (transfer.batch.empty()) return std::nullopt;
  std::vector<const Range*> by_address;
  for (const Range& range : transfer.ranges) {
    if (!range.empty()) by_address.push_back(&range);
  }
  std::ranges::stable_sort(by_address, {}, &Range::address);

  // The ranges that begin at or before the present one, and may reach it.
  std::vector<const Range*> targets;
  std::vector<const Range*> sources;
  for (const Range* range : by_address) {
    bool is_repeat = false;
    for (std::vector<const Range*>* earlier : {&targets, &sources}) {
      if (earlier == &sources && !is_target(*range)) break;
      std::erase_if(*earlier, [&](const Range* each) { return end_of(*each) <= range->address; });
      for (const Range* other : *earlier) {
        const uint32_t a = transfer.entry_of(*other).copy;
        const uint32_t b = transfer.entry_of(*range).copy;
        is_repeat = is_repeat || are_same_copy(transfer, *other, *range);
        if (a != b && !is_repeat && overlap(*other, *range))
          return DependentCopies{std::min(a, b), std::max(a, b), is_target(*other) && is_target(*range)};
      }
    }
    if (!is_repeat) (is_target(*range) ? targets : sources).push_back(range);
  }
  return std::nullopt;
}

}  // namespace cuvet::accesses
