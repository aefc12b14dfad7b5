// The memory that only the thread itself can see: the kernel's parameters and its stack.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "analyzer/kernels/grid/value.h"

namespace cuvet::kernels {

class Parameters {
 public:
  // Without bytes, the values are unknown and any word may be an address. `watched` and `counters` are as in a Launch.
  Parameters(std::optional<std::span<const std::byte>> bytes, uint32_t size, std::span<const uint32_t> watched = {},
             std::span<const uint32_t> counters = {});

  Value load(Values& values, uint32_t offset, Type type);
  Value load_anywhere(Values& values, Type type);
  [[nodiscard]] bool has_counters() const { return !counters_.empty(); }
  // For each word that is no counter, whether a result depended on it.
  [[nodiscard]] const std::vector<bool>& words_read() const { return words_read_; }

 private:
  [[nodiscard]] bool is_source(uint32_t word) const;

  std::optional<std::span<const std::byte>> bytes_;
  uint32_t size_;
  std::span<const uint32_t> watched_;
  std::span<const uint32_t> counters_;
  std::vector<bool> words_read_;
  std::vector<SourceSets::Id> word_sets_;
  std::optional<SourceSets::Id> all_words_;
};

class Stack {
 public:
  Stack() = default;
  // Declaring these leaves out moves, which would leave a stack without cells.
  Stack(const Stack&) = default;
  Stack& operator=(const Stack&) = default;

  Value load(Values& values, uint32_t offset, Type type) const;
  Value load_anywhere(Values& values) const;
  void store(Values& values, uint32_t offset, uint32_t size, const Value& value);
  void store_anywhere(Values& values, const Value& value);

  // Returns whether this stack changed.
  bool join(Values& values, const Stack& other);
  void substitute(Algebra& algebra, size_t variable, uint64_t value);
  [[nodiscard]] size_t size() const { return cells_->size(); }

 private:
  struct Cell {
    uint32_t size;
    Value value;
  };

  using Cells = std::map<uint32_t, Cell>;

  void loosen(Values& values, const Value& value);
  Cells& own_cells();

  // A stack is copied at every branch and seldom changed there, so the copies share their cells until one is.
  std::shared_ptr<Cells> cells_ = std::make_shared<Cells>();
  Value loose_;  // what the bytes outside the cells may hold
};

}  // namespace cuvet::kernels
