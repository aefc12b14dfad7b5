#include "analyzer/kernels/grid/shapes.h"

#include <algorithm>
#include <tuple>

namespace cuvet::kernels {
namespace {

constexpr uint64_t kMaxSpelledOutRows = 1 << 14;
constexpr size_t kMaxPasses = 8;

// Tries to make `shape` also stand for `next`, which has the same dimensions and starts no earlier.
bool widen(Shape& shape, const Shape& next) {
  if (next.dimensions != shape.dimensions || next.address > shape.address + shape.width) return false;
  shape.width = std::max(shape.width, next.address + next.width - shape.address);
  return true;
}

// The same, where `next` continues or overlaps the rows of `shape`.
bool lengthen(Shape& shape, const Shape& next) {
  if (shape.dimensions.size() != 1 || next.dimensions.size() > 1 || next.width != shape.width) return false;
  Dimension& rows = shape.dimensions[0];
  const uint64_t distance = next.address - shape.address;
  const auto stride = static_cast<uint64_t>(rows.stride);
  if (next.address < shape.address || distance % stride != 0 || distance / stride > rows.count) return false;
  if (!next.dimensions.empty() && next.dimensions[0].stride != rows.stride) return false;
  rows.count = std::max(rows.count, distance / stride + (next.dimensions.empty() ? 1 : next.dimensions[0].count));
  return true;
}

template <class Key, class Merge>
void merge_neighbours(std::vector<Shape>& shapes, Key key, Merge merge) {
  std::ranges::sort(shapes, {}, key);
  std::vector<Shape> merged;
  for (Shape& shape : shapes) {
    if (merged.empty() || !merge(merged.back(), shape)) merged.push_back(std::move(shape));
  }
  for (Shape& shape : merged) shape.normalize();
  shapes = std::move(merged);
}

// Three or more equal shapes at equal distances become one with another dimension.
void stack_equal_shapes(std::vector<Shape>& shapes) {
  std::ranges::sort(shapes, {},
                    [](const Shape& shape) { return std::tie(shape.dimensions, shape.width, shape.address); });
  std::vector<Shape> stacked;
  for (size_t first = 0, count = 1; first < shapes.size(); first += count) {
    const Shape& shape = shapes[first];
    const uint64_t stride = first + 1 < shapes.size() ? shapes[first + 1].address - shape.address : 0;
    for (count = 1; first + count < shapes.size(); ++count) {
      const Shape& next = shapes[first + count];
      if (next.dimensions != shape.dimensions || next.width != shape.width ||
          next.address != shape.address + count * stride)
        break;
    }
    if (count < 3 || stride > INT64_MAX) count = 1;
    stacked.push_back(shape);
    stacked.back().dimensions.push_back({static_cast<int64_t>(stride), count});
    stacked.back().normalize();
  }
  shapes = std::move(stacked);
}

void merge_all(std::vector<Shape>& shapes) {
  const auto by_dimensions = [](const Shape& shape) { return std::tie(shape.dimensions, shape.address); };
  const auto by_column = [](const Shape& shape) {
    const uint64_t stride = shape.dimensions.empty() ? 1 : shape.dimensions[0].stride;
    return std::tuple(shape.width, stride, shape.address % stride, shape.address);
  };
  for (size_t pass = 0, before = 0; pass < kMaxPasses && shapes.size() != before && shapes.size() > 1; ++pass) {
    before = shapes.size();
    merge_neighbours(shapes, by_dimensions, widen);
    merge_neighbours(shapes, by_column, lengthen);
    if (shapes.size() == before) stack_equal_shapes(shapes);
  }
}

// Replaces each shape by its single rows, if there are few enough. Irregular patterns often add up to a plain range.
void spell_out(std::vector<Shape>& shapes) {
  uint64_t total = 0;
  for (const Shape& shape : shapes) {
    uint64_t rows = 1;
    for (const Dimension& dimension : shape.dimensions)
      rows = std::min(rows * std::min(dimension.count, kMaxSpelledOutRows + 1), kMaxSpelledOutRows + 1);
    total += rows;
  }
  if (total > kMaxSpelledOutRows) return;
  std::vector<Shape> rows;
  for (const Shape& shape : shapes) {
    const size_t first = rows.size();
    rows.push_back({shape.address, shape.width});
    for (const Dimension& dimension : shape.dimensions) {
      const size_t block = rows.size() - first;
      for (size_t index = block; index < block * dimension.count; ++index)
        rows.push_back({rows[first + index - block].address + dimension.stride, shape.width});
    }
  }
  merge_all(rows);
  if (rows.size() <= shapes.size()) shapes = std::move(rows);
}

// Whether each row, and each layer, lies wholly behind the one before.
bool is_nested(const Shape& shape, size_t dimensions) {
  uint64_t extent = shape.width;
  for (size_t index = 0; index < dimensions; ++index) {
    const Dimension& dimension = shape.dimensions[index];
    if (static_cast<uint64_t>(dimension.stride) < extent) return false;
    extent += dimension.stride * (dimension.count - 1);
  }
  return true;
}

}  // namespace

void Shape::normalize() {
  std::erase_if(dimensions, [](const Dimension& each) { return each.stride == 0 || each.count == 1; });
  for (Dimension& dimension : dimensions) {
    if (dimension.stride > 0) continue;
    address += dimension.stride * (dimension.count - 1);
    dimension.stride = dimension.stride == INT64_MIN ? INT64_MAX : -dimension.stride;
  }
  std::ranges::sort(dimensions);
  std::vector<Dimension> kept;
  for (const Dimension& dimension : dimensions) {
    const auto stride = static_cast<uint64_t>(dimension.stride);
    const auto inner = std::ranges::find_if(
        kept, [&](const Dimension& each) { return stride % each.stride == 0 && stride / each.stride <= each.count; });
    if (stride <= width) {
      width += stride * (dimension.count - 1);
    } else if (inner != kept.end()) {
      inner->count += stride / inner->stride * (dimension.count - 1);
    } else {
      kept.push_back(dimension);
    }
  }
  dimensions = std::move(kept);
}

uint64_t Shape::end() const {
  uint64_t end = address + width;
  for (const Dimension& dimension : dimensions) end += dimension.stride * (dimension.count - 1);
  return end;
}

Coalesced coalesce(std::vector<Shape> shapes, size_t max_pieces) {
  merge_all(shapes);
  if (shapes.size() > 1) spell_out(shapes);
  Coalesced result;
  for (const Shape& shape : shapes) {
    const auto is_inside = [&](const Shape& other) {
      return &other != &shape && other.dimensions.empty() && other.address <= shape.address &&
             other.end() >= shape.end();
    };
    if (shapes.size() <= 4 * max_pieces && !shape.dimensions.empty() && std::ranges::any_of(shapes, is_inside))
      continue;
    size_t used = std::min<size_t>(shape.dimensions.size(), 2);
    while (!is_nested(shape, used)) --used;
    Bytes& bytes = result.pieces.emplace_back(Bytes{shape.address, shape.width});
    if (used > 0) bytes.rows = shape.dimensions[0].count, bytes.pitch = shape.dimensions[0].stride;
    if (used > 1) bytes.layers = shape.dimensions[1].count, bytes.layer_pitch = shape.dimensions[1].stride;
    if (used == shape.dimensions.size()) continue;
    // Of a shape with more dimensions, the two ends are kept.
    Bytes last = bytes;
    last.address += shape.end() - bytes.end();
    result.pieces.push_back(last);
    result.is_whole = false;
  }
  std::ranges::sort(result.pieces, {}, &Bytes::address);
  if (result.pieces.size() > max_pieces) {
    result.pieces.erase(result.pieces.begin() + static_cast<ptrdiff_t>(max_pieces / 2),
                        result.pieces.end() - static_cast<ptrdiff_t>(max_pieces / 2));
    result.is_whole = false;
  }
  return result;
}

}  // namespace cuvet::kernels
