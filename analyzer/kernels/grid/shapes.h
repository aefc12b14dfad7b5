// Turns the many regular patterns of bytes that a launch touches into a few.
#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/kernels/footprint.h"

namespace cuvet::kernels {

struct Dimension {
  int64_t stride;
  uint64_t count;

  auto operator<=>(const Dimension&) const = default;
};

// `width` bytes at `address`, repeated along each dimension.
struct Shape {
  uint64_t address;
  uint64_t width;
  std::vector<Dimension> dimensions;

  // Makes the strides positive and ascending, and merges the dimensions that leave no gaps.
  void normalize();
  // Just past the last byte of a normalized shape.
  [[nodiscard]] uint64_t end() const;
};

struct Coalesced {
  std::vector<Bytes> pieces;
  bool is_whole = true;  // false if there were too many pieces, and these are only some of them
};

// The shapes must be normalized. The result has exactly their bytes, unless it says otherwise.
Coalesced coalesce(std::vector<Shape> shapes, size_t max_pieces);

}  // namespace cuvet::kernels
