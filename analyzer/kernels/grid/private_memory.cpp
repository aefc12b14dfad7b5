#include "analyzer/kernels/grid/private_memory.h"

#include <algorithm>
#include <cstring>

namespace cuvet::kernels {
namespace {

constexpr size_t kMaxStackCells = 4096;

Value constant_value(uint64_t bits) { return {Number::of(bits)}; }

}  // namespace

Parameters::Parameters(std::optional<std::span<const std::byte>> bytes, uint32_t size,
                       std::span<const uint32_t> watched, std::span<const uint32_t> counters)
    : bytes_(bytes),
      size_(std::min<size_t>(bytes ? bytes->size() : size, kMaxParameterBytes)),
      watched_(watched),
      counters_(counters),
      words_read_((size_ + kWordBytes - 1) / kWordBytes),
      word_sets_(words_read_.size()) {}

bool Parameters::is_source(uint32_t word) const {
  if ((word + 1) * kWordBytes > size_) return false;
  return !bytes_ || may_be_address(argument_at(*bytes_, word * kWordBytes));
}

// Only the upper half of a word makes it a source. The lower half alone may be a size that sits beside a pointer.
Value Parameters::load(Values& values, uint32_t offset, Type type) {
  const uint32_t size = (type.bits + 7U) / 8U;
  if (offset > size_ || size > size_ - offset) return Value::data();
  Value value;
  for (uint32_t word = offset / kWordBytes; word * kWordBytes < offset + size; ++word) {
    if (std::ranges::binary_search(counters_, word * kWordBytes)) {
      value.marks |= Value::kCounter;
    } else {
      words_read_[word] = true;
    }
    if (std::ranges::binary_search(watched_, word * kWordBytes))
      value.marks |= size >= kWordBytes / 2 ? Value::kPointer : Value::kFromPointer;
    if (offset + size <= word * kWordBytes + kWordBytes / 2 || !is_source(word)) continue;
    if (word_sets_[word] == SourceSets::kEmpty) word_sets_[word] = values.sets.of({word});
    value.sources = values.sets.unite(value.sources, word_sets_[word]);
  }
  if (bytes_) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes_->data() + offset, size);
    value.number = Number::of(value_of(bits, type));
  }
  return value;
}

Value Parameters::load_anywhere(Values& values, Type type) {
  // In a launch, an element of an array of integers is taken for data. If it is an address after all, that shows.
  if (bytes_ && type.bits < 64) return Value::data();
  if (!all_words_) {
    std::vector<Source> words;
    for (uint32_t word = 0; word < words_read_.size(); ++word) {
      words_read_[word] = true;
      if (is_source(word)) words.push_back(word);
    }
    words.push_back(kIndexedSource);
    all_words_ = values.sets.of(std::move(words));
  }
  return {.sources = *all_words_, .marks = Value::kVaries};
}

Value Stack::load(Values& values, uint32_t offset, Type type) const {
  const uint64_t end = uint64_t{offset} + (type.bits + 7U) / 8U;
  auto cell = cells_->upper_bound(offset);
  if (cell != cells_->begin() && std::prev(cell)->first + std::prev(cell)->second.size > offset) --cell;
  Value result = constant_value(0);
  uint64_t found = 0;
  for (; cell != cells_->end() && cell->first < end; ++cell) {
    const auto& [begin, content] = *cell;
    const Type own{static_cast<uint8_t>(content.size * 8)};
    Value part = values.compute(Op::kExtend, own, content.value, constant_value(0));
    if (begin < offset) part = values.compute(Op::kShiftRight, own, part, constant_value(uint64_t{offset - begin} * 8));
    if (begin > offset) part = values.compute(Op::kShiftLeft, kU64, part, constant_value(uint64_t{begin - offset} * 8));
    result = values.compute(Op::kAdd, kU64, result, part);
    found += std::min<uint64_t>(end, begin + content.size) - std::max(offset, begin);
  }
  if (found < end - offset) return values.join(result, loose_);
  return values.compute(Op::kExtend, type, result, constant_value(0));
}

Value Stack::load_anywhere(Values& values) const {
  Value result = loose_;
  for (const auto& [offset, cell] : *cells_) result = values.join(result, cell.value);
  return result;
}

void Stack::loosen(Values& values, const Value& value) { loose_ = values.join(loose_, value); }

Stack::Cells& Stack::own_cells() {
  if (cells_.use_count() > 1) cells_ = std::make_shared<Cells>(*cells_);
  return *cells_;
}

void Stack::store(Values& values, uint32_t offset, uint32_t size, const Value& value) {
  if (offset > UINT32_MAX - size || cells_->size() == kMaxStackCells) return store_anywhere(values, value);
  Cells& cells = own_cells();
  auto cell = cells.lower_bound(offset - std::min(offset, kWordBytes - 1));
  while (cell != cells.end() && cell->first < offset + size) {
    const uint32_t end = cell->first + cell->second.size;
    if (end > offset && (cell->first < offset || end > offset + size)) loosen(values, cell->second.value);
    cell = end > offset ? cells.erase(cell) : std::next(cell);
  }
  cells[offset] = {size, value};
}

void Stack::store_anywhere(Values& values, const Value& value) {
  loose_ = values.join(load_anywhere(values), value);
  cells_ = std::make_shared<Cells>();
}

bool Stack::join(Values& values, const Stack& other) {
  const Value old_loose = loose_;
  bool changed = false;
  loosen(values, other.loose_);
  if (cells_ == other.cells_) return !values.includes(old_loose, loose_);
  Cells& cells = own_cells();
  for (const auto& [offset, cell] : *other.cells_) {
    const auto own = cells.find(offset);
    if (own == cells.end() || own->second.size != cell.size) loosen(values, cell.value);
  }
  for (auto own = cells.begin(); own != cells.end();) {
    const auto cell = other.cells_->find(own->first);
    if (cell == other.cells_->end() || cell->second.size != own->second.size) {
      loosen(values, own->second.value);
      own = cells.erase(own);
      changed = true;
    } else {
      changed = changed || !values.includes(own->second.value, cell->second.value);
      own->second.value = values.join(own->second.value, cell->second.value);
      ++own;
    }
  }
  return changed || !values.includes(old_loose, loose_);
}

void Stack::substitute(Algebra& algebra, size_t variable, uint64_t value) {
  for (auto& [offset, cell] : own_cells()) cell.value.number = algebra.substitute(cell.value.number, variable, value);
}

}  // namespace cuvet::kernels
