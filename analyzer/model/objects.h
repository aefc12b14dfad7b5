// Every live object, and a record of each dead one until its handle or address is reused.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "analyzer/model/object.h"

namespace cuvet::model {

class Objects {
 public:
  // At least this many dead objects are remembered. Older ones are forgotten, and so become unknown.
  static constexpr size_t kMaxDead = 200'000;

  [[nodiscard]] const Object* get(ObjectId id) const {
    const Object*& recent = recent_by_id_[static_cast<size_t>(id) % kRecent];
    return recent != nullptr && recent->id == id ? recent : recent = look_up(id);
  }
  [[nodiscard]] const Object* find(Handle handle) const {
    const Object*& recent = recent_by_kind_[static_cast<size_t>(handle.kind)];
    return recent != nullptr && recent->handle == handle.value ? recent : recent = look_up(handle);
  }
  // A quick test that rules out most words that are no addresses of blocks.
  [[nodiscard]] bool is_among_blocks(uint64_t address) const { return address >= lowest_ && address < highest_; }
  // Reservations are kept apart, since mappings lie inside them.
  [[nodiscard]] const Object* block_at(uint64_t address) const {
    if (!is_among_blocks(address)) return nullptr;
    const Object*& recent = recent_by_region_[region_of(address) % kRecent];
    return recent != nullptr && address - recent->handle < recent->size ? recent : recent = look_up(blocks_, address);
  }
  [[nodiscard]] const Object* reservation_at(uint64_t address) const { return look_up(reservations_, address); }
  [[nodiscard]] std::vector<const Object*> blocks_in(uint64_t address, uint64_t size) const;
  [[nodiscard]] std::vector<const Object*> alive() const;  // oldest first

  // Whether an unknown handle or address could be that of a dead object that was forgotten for lack of room.
  [[nodiscard]] bool may_have_forgotten(Handle handle) const {
    const Span& span = forgotten_[static_cast<size_t>(handle.kind)];
    return handle.value >= span.begin && handle.value < span.end;
  }

  // Gives it an id and a name. Whatever had its handle or overlaps its addresses is forgotten at the next tidy().
  Object& add(Object object);
  Object& edit(const Object& object) { return all_.at(object.id); }
  void bind(const Object& object, uint64_t handle);

  // Ends it and all that belongs to it, and adds them to `ended`.
  void end(const Object& object, const Death& death, std::vector<const Object*>& ended);

  // For when a handle of this kind was given out unseen, and may equal that of any dead object.
  void displace_dead(Kind kind);

  // Pointers to objects stay valid until this is called. `forgotten` sees each one that goes.
  template <class Forgotten>
  void tidy(Forgotten forgotten) {
    if (dead_.size() > kMaxDead + kMaxDead / 4) forget_oldest_dead();
    for (const ObjectId id : displaced_) {
      if (const Object* object = get(id)) forgotten(*object), erase(*object);
    }
    displaced_.clear();
  }

 private:
  using Blocks = std::map<uint64_t, Object*>;
  using Handles = std::unordered_map<uint64_t, Object*>;

  struct Span {
    uint64_t begin = UINT64_MAX;
    uint64_t end = 0;
  };

  static constexpr size_t kRecent = 256;
  static uint64_t region_of(uint64_t address) { return address >> 21; }

  [[nodiscard]] const Object* look_up(ObjectId id) const;
  [[nodiscard]] const Object* look_up(Handle handle) const;
  void drop_from_recent(const Object& block);
  static const Object* look_up(const Blocks& blocks, uint64_t address);
  Blocks& blocks_for(const Object& block) { return block.memory == MemoryKind::kReservation ? reservations_ : blocks_; }
  void place_block(Object& block);
  void leave_parent(const Object& object);
  void forget_oldest_dead();
  void erase(const Object& object);

  std::unordered_map<ObjectId, Object> all_;
  std::array<Handles, decode::kKindCount> handles_;
  std::array<uint64_t, decode::kKindCount> numbers_{};
  Blocks blocks_;
  Blocks reservations_;
  uint64_t lowest_ = UINT64_MAX;
  uint64_t highest_ = 0;
  std::unordered_map<ObjectId, std::set<ObjectId>> children_;
  std::deque<ObjectId> dead_;  // oldest first; also holds ids that have been displaced since
  std::array<Span, decode::kKindCount> forgotten_{};
  std::vector<ObjectId> displaced_;
  uint64_t last_id_ = 0;

  // The latest answers. A call mostly names the same objects as the calls before it.
  mutable std::array<const Object*, kRecent> recent_by_id_{};
  mutable std::array<const Object*, decode::kKindCount> recent_by_kind_{};
  mutable std::array<const Object*, kRecent> recent_by_region_{};
};

}  // namespace cuvet::model
