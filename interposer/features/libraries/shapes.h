// Which bytes an operand takes up, counted from its address.
#pragma once

#include <cstdint>

#include "trace/format.h"

namespace cuvet::interposer {

using trace::Certainty;

// Rows of bytes in layers, the form in which a trace holds an operand. Each level has gaps and lies inside the next.
struct Extent {
  int64_t offset;
  uint64_t width;  // 0 if nothing is touched
  uint64_t rows;
  uint64_t pitch;
  uint64_t layers;
  uint64_t layer_pitch;
  Certainty certainty;
};

// An array of any number of dimensions, with any strides.
class Shape {
 public:
  // One element. A size of 0 stands for a type that the recorder does not know.
  explicit Shape(uint64_t element_size) : element_size_(element_size) {}
  static Shape unknown() { return Shape(0); }

  // Adds a dimension. `stride` is in elements.
  Shape& repeated(int64_t count, int64_t stride);
  Shape& moved_by(int64_t elements) { return offset_ += elements, *this; }
  // It is touched as a whole or not at all.
  Shape& or_none() { return certainty_ = certainty_ == Certainty::kSome ? certainty_ : Certainty::kAllOrNone, *this; }
  Shape& with(Certainty certainty) { return certainty_ = certainty, *this; }

  [[nodiscard]] bool is_known() const { return element_size_ != 0; }
  [[nodiscard]] Extent extent() const;

 private:
  static constexpr int kMaxDimensions = 8;
  struct Dimension {
    uint64_t count;
    uint64_t stride;
  };

  uint64_t element_size_;
  int64_t offset_ = 0;
  bool is_empty_ = false;
  Certainty certainty_ = Certainty::kAll;
  int rank_ = 0;
  Dimension dimensions_[kMaxDimensions];  // the smallest stride first
};

// A square matrix of which only one half is touched. Other work may use the other half at the same time.
struct Triangle {
  Shape square;
  Shape sure_part;  // the elements next to the diagonal, which is itself not read if it is taken to hold ones

  Triangle(const Shape& whole, const Shape& part) : square(whole), sure_part(part) {}
  // A whole matrix, so that an entry of the table can choose between the two.
  Triangle(const Shape& whole) : square(Shape(1).repeated(0, 0)), sure_part(whole) {}  // NOLINT(*-explicit-*)
};

// The size of a cudaDataType, or 0 if it is unknown or less than a byte.
uint64_t size_of(int data_type);
bool is_complex(int data_type);

inline Shape elements(int64_t count, uint64_t size) { return Shape(size).repeated(count, 1); }
inline Shape bytes(uint64_t count) { return elements(static_cast<int64_t>(count), 1); }
inline Shape nothing() { return bytes(0); }
inline Shape of_unknown_length() { return bytes(1).with(Certainty::kFromHere); }

// The conventions of BLAS and LAPACK, whose matrices are stored by columns.
inline bool is_transposed(int operation) { return operation == 1 || operation == 2; }
inline bool is_left(int side) { return side == 0; }
inline bool wants_vectors(int eigen_mode) { return eigen_mode == 1; }

// With a negative step the elements are taken in reverse, from the same memory.
inline Shape vector(int64_t count, int64_t step, uint64_t size) {
  return Shape(size).repeated(count, step < 0 ? -step : step);
}
inline Shape matrix(int64_t rows, int64_t columns, int64_t leading, uint64_t size) {
  return elements(rows, size).repeated(columns, leading);
}
// `rows` and `columns` are those after the operation.
inline Shape matrix(int operation, int64_t rows, int64_t columns, int64_t leading, uint64_t size) {
  return is_transposed(operation) ? matrix(columns, rows, leading, size) : matrix(rows, columns, leading, size);
}
Triangle triangle(int fill_mode, int64_t order, int64_t leading, uint64_t size);
// How many singular vectors of this length gesvd stores apart from its input.
int64_t singular_vectors(int job, int64_t length, int64_t other_length);
// The size of alpha and beta for a cublasComputeType_t.
uint64_t size_of_factor(int compute_type, int result_type);

}  // namespace cuvet::interposer
