// Hash tables on memory straight from the kernel. Like Vector, they start as zero bytes and have no destructor.
#pragma once

#include "interposer/support/pages.h"

namespace cuvet::interposer {

// A hash table with 64-bit keys other than 0. It keeps every entry until that is erased.
template <class Value>
class Table {
 public:
  [[nodiscard]] Value* find(uint64_t key) const {
    if (size_ == 0) return nullptr;
    Entry& entry = entry_for(key);
    return entry.key == 0 ? nullptr : &entry.value;
  }

  // False if memory has run out.
  [[nodiscard]] bool set(uint64_t key, const Value& value) {
    if (key == 0) return true;
    if (2 * size_ >= capacity_ && !grow()) return false;
    Entry& entry = entry_for(key);
    size_ += entry.key == 0 ? 1 : 0;
    entry = {key, value};
    return true;
  }

  template <class Matches>
  void erase_if(Matches matches) {
    for (size_t index = 0; index < capacity_; ++index) {
      while (entries_[index].key != 0 && matches(entries_[index].value)) erase_at(index);
    }
  }

  void clear() {
    if (size_ != 0) std::memset(static_cast<void*>(entries_), 0, capacity_ * sizeof(Entry));
    size_ = 0;
  }

  [[nodiscard]] size_t size() const { return size_; }

 private:
  struct Entry {
    uint64_t key;
    Value value;
  };

  [[nodiscard]] size_t wrap(size_t index) const { return index & (capacity_ - 1); }

  [[nodiscard]] Entry& entry_for(uint64_t key) const {
    size_t index = wrap(mix(0, key));
    while (entries_[index].key != key && entries_[index].key != 0) index = wrap(index + 1);
    return entries_[index];
  }

  // A search stops at the first empty place, so later entries whose search passes the hole are moved back into it.
  void erase_at(size_t hole) {
    for (size_t next = wrap(hole + 1); entries_[next].key != 0; next = wrap(next + 1)) {
      if (wrap(next - mix(0, entries_[next].key)) < wrap(next - hole)) continue;
      entries_[hole] = entries_[next];
      hole = next;
    }
    entries_[hole] = {};
    --size_;
  }

  bool grow() {
    const std::span<Entry> old(entries_, capacity_);
    const size_t capacity = capacity_ == 0 ? 256 : 2 * capacity_;
    auto* larger = map_zeroed<Entry>(capacity);
    if (larger == nullptr) return false;
    entries_ = larger;
    capacity_ = capacity;
    for (const Entry& entry : old) {
      if (entry.key != 0) entry_for(entry.key) = entry;
    }
    if (!old.empty()) munmap(old.data(), old.size_bytes());
    return true;
  }

  Entry* entries_;
  size_t size_;
  size_t capacity_;
};

// A table that starts again empty when it has kMaxEntries, or when memory runs out. Keep in it only what can be worked
// out again: whatever the recorder can learn just once, such as the name behind a handle, belongs in a Table.
template <class Value, size_t kMaxEntries>
class Cache {
 public:
  [[nodiscard]] Value* find(uint64_t key) const { return table_.find(key); }

  void set(uint64_t key, const Value& value) {
    if (table_.size() >= kMaxEntries) clear();
    if (!table_.set(key, value)) clear();
  }

  void clear() { table_.clear(); }

 private:
  Table<Value> table_;
};

}  // namespace cuvet::interposer
