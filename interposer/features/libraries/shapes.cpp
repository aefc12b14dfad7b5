#include "interposer/features/libraries/shapes.h"

#include <library_types.h>

#include <algorithm>
#include <span>

namespace cuvet::interposer {

[[gnu::hot]] Shape& Shape::repeated(int64_t count, int64_t stride) {
  is_empty_ = is_empty_ || count <= 0;
  if (count <= 1 || stride == 0) return *this;
  if (rank_ == kMaxDimensions) return *this = unknown();
  const auto size = static_cast<uint64_t>(count);
  auto step = static_cast<uint64_t>(stride);
  if (stride < 0) offset_ += static_cast<int64_t>((size - 1) * step), step = 0 - step;
  int place = rank_++;
  for (; place > 0 && dimensions_[place - 1].stride > step; --place) dimensions_[place] = dimensions_[place - 1];
  dimensions_[place] = {size, step};
  return *this;
}

[[gnu::hot]] Extent Shape::extent() const {
  if (is_empty_) return {};
  Extent extent{offset_ * static_cast<int64_t>(element_size_), element_size_, 1, 0, 1, 0, certainty_};
  uint64_t length = element_size_;  // from the first byte to the last, of the dimensions so far
  bool fits = true;
  for (const auto& [count, elements] : std::span(dimensions_, static_cast<size_t>(rank_))) {
    const uint64_t stride = elements * element_size_;
    if (extent.rows == 1 && stride <= length) {
      extent.width += (count - 1) * stride;
    } else if (extent.rows == 1) {
      extent.rows = count, extent.pitch = stride;
    } else if (extent.layers == 1 && stride == extent.rows * extent.pitch) {
      extent.rows *= count;
    } else if (extent.layers == 1 && stride >= length) {
      extent.layers = count, extent.layer_pitch = stride;
    } else if (stride == extent.layers * extent.layer_pitch) {
      extent.layers *= count;
    } else {
      fits = false;
    }
    length += (count - 1) * stride;
  }
  return fits ? extent : Extent{extent.offset, length, 1, 0, 1, 0, Certainty::kSome};
}

uint64_t size_of(int data_type) {
  switch (data_type) {
    case CUDA_R_8I:
    case CUDA_R_8U:
    case CUDA_R_8F_E4M3:
    case CUDA_R_8F_E5M2: return 1;
    case CUDA_R_16F:
    case CUDA_R_16BF:
    case CUDA_C_8I: return 2;
    case CUDA_R_32F:
    case CUDA_R_32I:
    case CUDA_C_16F:
    case CUDA_C_16BF: return 4;
    case CUDA_R_64F:
    case CUDA_C_32F: return 8;
    case CUDA_C_64F: return 16;
    default: return 0;
  }
}

bool is_complex(int data_type) {
  constexpr int kComplex[] = {CUDA_C_8I, CUDA_C_16F, CUDA_C_16BF, CUDA_C_32F, CUDA_C_64F};
  return std::ranges::find(kComplex, data_type) != std::end(kComplex);
}

Triangle triangle(int fill_mode, int64_t order, int64_t leading, uint64_t size) {
  constexpr int kLower = 0;
  return {matrix(order, order, leading, size).with(Certainty::kSome),
          vector(order - 1, leading + 1, size).moved_by(fill_mode == kLower ? 1 : leading)};
}

int64_t singular_vectors(int job, int64_t length, int64_t other_length) {
  return job == 'A' ? length : job == 'S' ? std::min(length, other_length) : 0;
}

uint64_t size_of_factor(int compute_type, int result_type) {
  constexpr int kHalf[] = {64, 65};
  constexpr int kDouble[] = {70, 71, 79};
  const auto is_among = [&](std::span<const int> types) {
    return std::ranges::find(types, compute_type) != types.end();
  };
  const uint64_t real = is_among(kHalf) ? 2 : is_among(kDouble) ? 8 : 4;
  return is_complex(result_type) ? 2 * real : real;
}

}  // namespace cuvet::interposer
