#include "analyzer/accesses/history.h"

#include <memory_resource>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "analyzer/model/combine.h"

namespace cuvet::accesses {
namespace {

constexpr size_t kMaxUnsorted = 1 << 13;
constexpr size_t kLeastTidiedOperands = 256;
constexpr size_t kLeastSweptEntries = 1024;

// Interleaved ranges all lie near each other, so each would be compared with all the others. This allowance keeps the
// time of a check in proportion to the length of the run.
constexpr uint64_t kFreeComparisons = 1 << 26;
constexpr uint64_t kComparisonsForEachAccess = 1024;

// One access can race with very many. A few of them say enough.
constexpr size_t kMaxRivalries = 256;

}  // namespace

bool History::follows_all_work(const Operand& operand, const model::Clock& clock) const {
  const model::Epoch epoch = operand.actor->epoch;
  return ordering_.is_only_end(epoch) && Position{ordering_, clock}.follows(epoch);
}

std::span<const Rivalry> History::rivals_of(model::ObjectId block, const Operand& operand, const model::Clock& clock) {
  if (follows_all_work(operand, clock)) return {};
  shelve_unsorted();
  const auto found = blocks_.find(block);
  if (found == blocks_.end()) return {};
  const Position position{ordering_, clock};
  const bool meets_writes = !found->second.writes.latest.is_behind(position);
  const bool meets_reads = operand.may_write && !found->second.reads.latest.is_behind(position);
  if (!meets_writes && !meets_reads) return {};

  rivalries_.clear();
  later_touches_.clear();
  providers_.add_touches(operand, later_touches_);
  if (meets_writes) search(found->second.writes, position);
  if (meets_reads) search(found->second.reads, position);
  return rivalries_;
}

void History::search(Shelf& shelf, const Position& position) {
  index_listed(shelf);
  if (shelf.evicted != 0 && !shelf.latest_evicted.is_behind(position)) {
    evictions_that_mattered_ += std::exchange(shelf.evicted, 0);
    shelf.latest_evicted = {};
  }
  // A vague access conflicts only with one that covers all its possible bytes.
  for (const Touch& later : later_touches_) {
    search(shelf.located, later.is_vague() ? Index::Lengths::kNoShorter : Index::Lengths::kAny, later, position);
    if (!later.certain.empty()) search(shelf.vague, Index::Lengths::kNoLonger, later, position);
  }
}

void History::search(Index& index, Index::Lengths lengths, const Touch& later, const Position& position) {
  const size_t enough = rivalries_.size() + kMaxRivalries;
  index.for_each_near(later.bytes().address, later.bytes().extent(), lengths, [&](const Entry& entry) {
    if (++comparisons_ > kFreeComparisons + serial_ * kComparisonsForEachAccess) {
      --comparisons_;
      ++evictions_that_mattered_;
      return Index::Verdict::kStop;
    }
    if (entry.actors.is_behind(position))
      return entry.actors.is_complete(ordering_) ? Index::Verdict::kErase : Index::Verdict::kKeep;
    const Conflict conflict = conflict_of(entry.touch, later);
    if (conflict == Conflict::kNone) return Index::Verdict::kKeep;
    for (const auto& actor : entry.actors.members()) {
      if (!position.follows(actor->epoch)) rivalries_.push_back({{entry.touch, actor}, later, conflict});
      if (rivalries_.size() == enough) return Index::Verdict::kStop;
    }
    return Index::Verdict::kKeep;
  });
}

void History::add(model::ObjectId block, Operand&& operand, const model::Clock& clock) {
  if (!follows_all_work(operand, clock)) return shelve_unsorted(), shelve(block, std::move(operand), clock);
  if (!unsorted_.empty() && ordering_.is_complete(unsorted_.back().second.actor->epoch)) unsorted_.clear();
  if (unsorted_.size() == kMaxUnsorted) shelve_unsorted();
  unsorted_.emplace_back(block, std::move(operand));
}

void History::forget(model::ObjectId block) {
  shelve_unsorted(block);
  blocks_.erase(block);
}

void History::shelve_unsorted(model::ObjectId except) {
  for (auto& [block, operand] : unsorted_) {
    if (block == except || ordering_.is_complete(operand.actor->epoch)) continue;
    own_clock_.epochs.assign(1, operand.actor->epoch);
    shelve(block, std::move(operand), own_clock_);
  }
  unsorted_.clear();
}

void History::shelve(model::ObjectId block, Operand&& operand, const model::Clock& clock) {
  Block& shelves = blocks_[block];
  Shelf& shelf = operand.may_write ? shelves.writes : shelves.reads;
  if (shelf.latest.is_complete(ordering_)) {
    shelf.listed.clear();
    shelf.located.clear();
    shelf.vague.clear();
    shelf.evicted = 0;
  }
  shelf.latest.advance(operand.actor->epoch, {ordering_, clock});
  if (shelf.listed.size() >= std::max(shelf.tidy_at, kLeastTidiedOperands)) tidy_listed(shelf);
  shelf.listed.push_back(std::move(operand));
}

// Of equal operands on one timeline only the latest matters: whatever follows it follows the others too.
void History::tidy_listed(Shelf& shelf) {
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_set<uint64_t> seen(shelf.listed.size(), &arena);
  std::vector<Operand> kept;
  kept.reserve(shelf.listed.size());
  for (Operand& operand : std::views::reverse(shelf.listed)) {
    const model::Epoch epoch = operand.actor->epoch;
    if (ordering_.is_complete(epoch)) continue;
    if (seen.insert(model::combine(providers_.identity_of(operand), epoch.timeline)).second)
      kept.push_back(std::move(operand));
  }
  if (kept.size() > kMaxListed) {
    for (; kept.size() > kMaxListed / 2; kept.pop_back()) evict(shelf, kept.back().actor->epoch);
  }
  shelf.listed.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  shelf.tidy_at = 2 * kept.size();
}

void History::index_listed(Shelf& shelf) {
  for (const Operand& operand : shelf.listed) {
    if (ordering_.is_complete(operand.actor->epoch)) continue;
    listed_touches_.clear();
    providers_.add_touches(operand, listed_touches_);
    for (const Touch& touch : listed_touches_) {
      const uint64_t begin = touch.bytes().address;
      const uint64_t length = touch.bytes().extent();
      if (length == 0) continue;
      Index& index = touch.is_vague() ? shelf.vague : shelf.located;
      Entry* entry = index.find(begin, length, [&](const Entry& each) { return ++comparisons_, each.touch == touch; });
      if (entry == nullptr) entry = &index.add(begin, length, {touch});
      entry->actors.add(operand.actor, ordering_);
      entry->serial = ++serial_;
    }
    if (shelf.located.size() + shelf.vague.size() >= std::max(shelf.sweep_at, kLeastSweptEntries)) sweep(shelf);
  }
  shelf.listed.clear();
}

// Drops the entries whose work is complete, and then the oldest ones if too many are left.
void History::sweep(Shelf& shelf) {
  std::vector<uint64_t> serials;
  for (Index* index : {&shelf.located, &shelf.vague}) {
    index->for_each([&](const Entry& entry) {
      if (entry.actors.is_complete(ordering_)) return Index::Verdict::kErase;
      serials.push_back(entry.serial);
      return Index::Verdict::kKeep;
    });
  }
  if (serials.size() >= kMaxIndexed) {
    const auto oldest_kept = serials.end() - kMaxIndexed / 2;
    std::ranges::nth_element(serials, oldest_kept);
    for (Index* index : {&shelf.located, &shelf.vague}) {
      index->for_each([&](const Entry& entry) {
        if (entry.serial >= *oldest_kept) return Index::Verdict::kKeep;
        for (const auto& actor : entry.actors.members()) evict(shelf, actor->epoch);
        return Index::Verdict::kErase;
      });
    }
  }
  shelf.sweep_at = 2 * (shelf.located.size() + shelf.vague.size());
}

void History::evict(Shelf& shelf, model::Epoch epoch) {
  shelf.latest_evicted.add(epoch, ordering_);
  ++shelf.evicted;
}

}  // namespace cuvet::accesses
