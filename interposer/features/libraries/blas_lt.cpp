#include "interposer/features/libraries/blas_lt.h"

namespace cuvet::interposer {
namespace {

// The values of these enums are cuBLASLt's. tests/libraries/test_table.py finds their names in the comments.
enum class LayoutAttribute {
  kType = 0,         // CUBLASLT_MATRIX_LAYOUT_TYPE
  kOrder = 1,        // CUBLASLT_MATRIX_LAYOUT_ORDER
  kRows = 2,         // CUBLASLT_MATRIX_LAYOUT_ROWS
  kColumns = 3,      // CUBLASLT_MATRIX_LAYOUT_COLS
  kLeading = 4,      // CUBLASLT_MATRIX_LAYOUT_LD
  kBatchCount = 5,   // CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT
  kBatchStride = 6,  // CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET
  kPlaneOffset = 7,  // CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET
  kBatchMode = 8,    // CUBLASLT_MATRIX_LAYOUT_BATCH_MODE
};

enum class MatmulAttribute {
  kScaleType = 1,          // CUBLASLT_MATMUL_DESC_SCALE_TYPE
  kPointerMode = 2,        // CUBLASLT_MATMUL_DESC_POINTER_MODE
  kEpilogue = 7,           // CUBLASLT_MATMUL_DESC_EPILOGUE
  kBias = 8,               // CUBLASLT_MATMUL_DESC_BIAS_POINTER
  kAuxiliary = 11,         // CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER
  kScaleOfA = 17,          // CUBLASLT_MATMUL_DESC_A_SCALE_POINTER
  kScaleOfB = 18,          // CUBLASLT_MATMUL_DESC_B_SCALE_POINTER
  kScaleOfC = 19,          // CUBLASLT_MATMUL_DESC_C_SCALE_POINTER
  kScaleOfD = 20,          // CUBLASLT_MATMUL_DESC_D_SCALE_POINTER
  kMaximumOfD = 21,        // CUBLASLT_MATMUL_DESC_AMAX_D_POINTER
  kAuxiliaryScale = 23,    // CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER
  kAuxiliaryMaximum = 24,  // CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER
  kNewScaleOfD = 36,       // CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER
};

constexpr int kOrderedByColumns = 0;  // CUBLASLT_ORDER_COL
constexpr int kOrderedByRows = 1;     // CUBLASLT_ORDER_ROW
constexpr int kFactorsOnHost = 0;     // CUBLASLT_POINTER_MODE_HOST
constexpr int kFactorsOnDevice = 1;   // CUBLASLT_POINTER_MODE_DEVICE

// The bits of cublasLtEpilogue_t.
constexpr uint32_t kAddsBias = 4;
constexpr uint32_t kIsGradient = 8 | 64;
constexpr uint32_t kHasAuxiliary = 128;
constexpr uint32_t kWritesBiasGradient = 16 | 256 | 512;

// These two give 0 for an attribute that this version of the library lacks.
template <class T>
T attribute(LibraryCall& call, uint64_t layout, LayoutAttribute name) {
  T value = 0;
  size_t size = 0;
  return call.ask<"cublasLtMatrixLayoutGetAttribute">(layout, name, &value, sizeof value, &size) ? value : 0;
}

template <class T>
T attribute(LibraryCall& call, uint64_t description, MatmulAttribute name) {
  T value = 0;
  size_t size = 0;
  return call.ask<"cublasLtMatmulDescGetAttribute">(description, name, &value, sizeof value, &size) ? value : 0;
}

Shape shape_of_layout(LibraryCall& call, uint64_t layout) {
  using enum LayoutAttribute;
  if (layout == 0) return Shape::unknown();
  const int type = attribute<int>(call, layout, kType);
  const int order = attribute<int>(call, layout, kOrder);
  const int batches = attribute<int>(call, layout, kBatchCount);
  const bool is_planar = is_complex(type) && attribute<int64_t>(call, layout, kPlaneOffset) != 0;
  const bool is_array_of_pointers = attribute<int>(call, layout, kBatchMode) != 0;
  if (batches <= 0 || is_planar || is_array_of_pointers || (order != kOrderedByColumns && order != kOrderedByRows))
    return Shape::unknown();
  const auto rows = attribute<int64_t>(call, layout, kRows);
  const auto columns = attribute<int64_t>(call, layout, kColumns);
  Shape shape =
      matrix(order == kOrderedByRows ? 1 : 0, rows, columns, attribute<int64_t>(call, layout, kLeading), size_of(type));
  return batches == 1 ? shape : shape.repeated(batches, attribute<int64_t>(call, layout, kBatchStride));
}

void declare_pointer(LibraryCall& call, uint64_t description, Use use, std::string_view name, MatmulAttribute pointer,
                     const Shape& shape = of_unknown_length()) {
  call.declare(use, name, attribute<uint64_t>(call, description, pointer), shape);
}

void declare_epilogue(LibraryCall& call, uint64_t description) {
  using enum MatmulAttribute;
  const auto epilogue = attribute<uint32_t>(call, description, kEpilogue);
  if ((epilogue & kAddsBias) != 0) declare_pointer(call, description, Use::kRead, "the bias", kBias);
  if ((epilogue & kWritesBiasGradient) != 0)
    declare_pointer(call, description, Use::kWrite, "the bias gradient", kBias);
  if ((epilogue & kHasAuxiliary) == 0) return;
  const Use use = (epilogue & kIsGradient) != 0 ? Use::kRead : Use::kWrite;
  declare_pointer(call, description, use, "the epilogue's buffer", kAuxiliary);
}

// Only types of one byte are scaled. A scale can be set and still be ignored, as that of a wider output is.
void declare_scales(LibraryCall& call, uint64_t description) {
  using enum MatmulAttribute;
  declare_pointer(call, description, Use::kRead, "the scale of A", kScaleOfA);
  declare_pointer(call, description, Use::kRead, "the scale of B", kScaleOfB);
  for (const MatmulAttribute scale : {kScaleOfC, kScaleOfD, kAuxiliaryScale})
    declare_pointer(call, description, Use::kRead, "a scale", scale, bytes(4).or_none());
  for (const MatmulAttribute maximum : {kMaximumOfD, kAuxiliaryMaximum})
    declare_pointer(call, description, Use::kWrite, "a maximum", maximum, bytes(4).or_none());
  declare_pointer(call, description, Use::kWrite, "the new scale of D", kNewScaleOfD);
}

}  // namespace

void declare_matmul(LibraryCall& call, uint64_t description, uint64_t alpha, uint64_t beta, LaidOutMatrix a,
                    LaidOutMatrix b, LaidOutMatrix c, LaidOutMatrix d) {
  if (description == 0 || a.layout == 0) return call.give_up();
  const int mode = attribute<int>(call, description, MatmulAttribute::kPointerMode);
  if (mode != kFactorsOnHost && mode != kFactorsOnDevice) return call.give_up();
  call.use_pointer_mode(mode == kFactorsOnHost ? PointerMode::kHost : PointerMode::kDevice);
  const uint64_t factor_size = size_of(attribute<int>(call, description, MatmulAttribute::kScaleType));
  const Factor of_product = call.factor("alpha", alpha, factor_size);
  const Factor of_c = call.factor("beta", beta, factor_size);
  call.declare(Use::kRead, "A", a.address, shape_of_layout(call, a.layout), of_product);
  call.declare(Use::kRead, "B", b.address, shape_of_layout(call, b.layout), of_product);
  if (of_c != Factor::kZero) call.declare(Use::kRead, "C", c.address, shape_of_layout(call, c.layout), of_c);
  call.declare(Use::kWrite, "D", d.address, shape_of_layout(call, d.layout));
  declare_epilogue(call, description);
  if (size_of(attribute<int>(call, a.layout, LayoutAttribute::kType)) == 1) declare_scales(call, description);
}

}  // namespace cuvet::interposer
