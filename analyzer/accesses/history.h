// The accesses to each block by work that is not yet known to be complete.
//
// Most work follows all earlier work on its blocks, and then no bytes need comparing. So an operand is first only put
// on a list. Once some work on the block is unordered with it, the list is turned into accesses, which go into an
// interval structure. While only one stream is busy, operands are not even sorted by block.
#pragma once

#include <unordered_map>

#include "analyzer/accesses/frontier.h"
#include "analyzer/accesses/intervals.h"
#include "analyzer/accesses/providers.h"

namespace cuvet::accesses {

// Two accesses that conflict, with no order between them.
struct Rivalry {
  Access earlier;
  Touch later;
  Conflict conflict;
};

class History {
 public:
  // For the reads of one block, and again for its writes. Past either limit, the older half is evicted.
  static constexpr size_t kMaxListed = 1 << 14;
  static constexpr size_t kMaxIndexed = 1 << 18;

  History(const model::Ordering& ordering, Providers& providers) : ordering_(ordering), providers_(providers) {}

  // `clock` is that of the operand's work. The result lasts until the next call.
  std::span<const Rivalry> rivals_of(model::ObjectId block, const Operand& operand, const model::Clock& clock);

  void add(model::ObjectId block, Operand&& operand, const model::Clock& clock);
  void forget(model::ObjectId block);

  // How many accesses were evicted, or passed over, that later work should have been compared with. Evicting what
  // all later work follows anyway loses nothing, and is not counted.
  [[nodiscard]] uint64_t evictions_that_mattered() const { return evictions_that_mattered_; }

 private:
  struct Entry {
    Touch touch;
    Frontier<std::shared_ptr<const model::Work>> actors;
    uint64_t serial = 0;  // of its latest use
  };
  using Index = Intervals<Entry>;

  // Either the operands of a block that only read, or those that may write.
  struct Shelf {
    Frontier<model::Epoch> latest;
    std::vector<Operand> listed;  // oldest first
    size_t tidy_at = 0;
    Index located;
    Index vague;
    size_t sweep_at = 0;
    Frontier<model::Epoch> latest_evicted;
    uint64_t evicted = 0;
  };
  struct Block {
    Shelf reads;
    Shelf writes;
  };

  [[nodiscard]] bool follows_all_work(const Operand& operand, const model::Clock& clock) const;
  void shelve(model::ObjectId block, Operand&& operand, const model::Clock& clock);
  void shelve_unsorted(model::ObjectId except = model::ObjectId::kNone);
  void search(Shelf& shelf, const Position& position);
  void search(Index& index, Index::Lengths lengths, const Touch& later, const Position& position);
  void index_listed(Shelf& shelf);
  void tidy_listed(Shelf& shelf);
  void sweep(Shelf& shelf);
  void evict(Shelf& shelf, model::Epoch epoch);

  const model::Ordering& ordering_;
  Providers& providers_;
  std::unordered_map<model::ObjectId, Block> blocks_;
  // The latest operands, oldest first, if each followed all work before it.
  std::vector<std::pair<model::ObjectId, Operand>> unsorted_;
  uint64_t serial_ = 0;
  uint64_t comparisons_ = 0;
  uint64_t evictions_that_mattered_ = 0;

  // Kept between calls to save allocating them.
  std::vector<Touch> later_touches_;
  std::vector<Touch> listed_touches_;
  std::vector<Rivalry> rivalries_;
  model::Clock own_clock_;
};

}  // namespace cuvet::accesses
