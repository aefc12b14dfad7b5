#include "interposer/features/libraries/dnn.h"

namespace cuvet::interposer {
namespace {

constexpr int kMaxTensorRank = 8;  // CUDNN_DIM_MAX

enum class DnnType {
  kFloat = 0,     // CUDNN_DATA_FLOAT
  kDouble = 1,    // CUDNN_DATA_DOUBLE
  kHalf = 2,      // CUDNN_DATA_HALF
  kInt8 = 3,      // CUDNN_DATA_INT8
  kInt32 = 4,     // CUDNN_DATA_INT32
  kUint8 = 6,     // CUDNN_DATA_UINT8
  kBfloat16 = 9,  // CUDNN_DATA_BFLOAT16
  kInt64 = 10,    // CUDNN_DATA_INT64
  kE4m3 = 12,     // CUDNN_DATA_FP8_E4M3
  kE5m2 = 13,     // CUDNN_DATA_FP8_E5M2
};

struct TensorLayout {
  int type = -1;
  int rank = 0;
  int sizes[kMaxTensorRank] = {};
  int strides[kMaxTensorRank] = {};
};

TensorLayout layout_of_tensor(LibraryCall& call, uint64_t descriptor) {
  TensorLayout layout;
  const bool is_known =
      descriptor != 0 && call.ask<"cudnnGetTensorNdDescriptor">(descriptor, kMaxTensorRank, &layout.type, &layout.rank,
                                                                &layout.sizes, &layout.strides);
  return is_known && layout.rank > 0 && layout.rank <= kMaxTensorRank ? layout : TensorLayout{};
}

}  // namespace

uint64_t size_of_dnn_type(int type) {
  switch (static_cast<DnnType>(type)) {
    case DnnType::kInt8:
    case DnnType::kUint8:
    case DnnType::kE4m3:
    case DnnType::kE5m2: return 1;
    case DnnType::kHalf:
    case DnnType::kBfloat16: return 2;
    case DnnType::kFloat:
    case DnnType::kInt32: return 4;
    case DnnType::kDouble:
    case DnnType::kInt64: return 8;
  }
  return 0;
}

Shape tensor(LibraryCall& call, uint64_t descriptor) {
  if (descriptor == 0) return nothing();
  const TensorLayout layout = layout_of_tensor(call, descriptor);
  Shape shape(size_of_dnn_type(layout.type));
  for (int i = 0; i < layout.rank; ++i) shape.repeated(layout.sizes[i], layout.strides[i]);
  return shape;
}

Shape filter(LibraryCall& call, uint64_t descriptor) {
  size_t size = 0;
  return descriptor != 0 && call.ask<"cudnnGetFilterSizeInBytes">(descriptor, &size) ? bytes(size) : Shape::unknown();
}

uint64_t size_of_factor(LibraryCall& call, uint64_t descriptor) {
  return static_cast<DnnType>(layout_of_tensor(call, descriptor).type) == DnnType::kDouble ? 8 : 4;
}

}  // namespace cuvet::interposer
