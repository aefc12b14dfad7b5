#include "interposer/features/libraries/sparse.h"

namespace cuvet::interposer {
namespace {

constexpr int kCompressedRows = 1;     // CUSPARSE_FORMAT_CSR
constexpr int kCompressedColumns = 2;  // CUSPARSE_FORMAT_CSC
constexpr int kCoordinates = 3;        // CUSPARSE_FORMAT_COO
constexpr int kDenseByRows = 2;        // CUSPARSE_ORDER_ROW
constexpr int kIndexOf16Bits = 1;      // CUSPARSE_INDEX_16U
constexpr int kIndexOf32Bits = 2;      // CUSPARSE_INDEX_32I

uint64_t size_of_index(int type) { return type == kIndexOf16Bits ? 2 : type == kIndexOf32Bits ? 4 : 8; }

// Of a dense input, a product reads only the elements that the sparse matrix picks.
void declare_dense(LibraryCall& call, Use use, std::string_view name, uint64_t address, Shape shape, Factor factor) {
  call.declare(use, name, address, use == Use::kRead ? shape.with(Certainty::kSome) : shape, factor);
}

void declare_dense_vector(LibraryCall& call, Use use, std::string_view name, uint64_t descriptor, Factor factor) {
  int64_t size = 0;
  uint64_t values = 0;
  int type = 0;
  if (descriptor == 0 || !call.ask<"cusparseDnVecGet">(descriptor, &size, &values, &type)) return call.give_up();
  declare_dense(call, use, name, values, elements(size, size_of(type)), factor);
}

void declare_dense_matrix(LibraryCall& call, Use use, std::string_view name, uint64_t descriptor, Factor factor) {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t leading = 0;
  int64_t batch_stride = 0;
  uint64_t values = 0;
  int type = 0;
  int order = 0;
  int batches = 0;
  if (descriptor == 0 || !call.ask<"cusparseDnMatGet">(descriptor, &rows, &columns, &leading, &values, &type, &order) ||
      !call.ask<"cusparseDnMatGetStridedBatch">(descriptor, &batches, &batch_stride))
    return call.give_up();
  Shape shape = matrix(order == kDenseByRows ? 1 : 0, rows, columns, leading, size_of(type));
  declare_dense(call, use, name, values, shape.repeated(std::max(batches, 1), batch_stride), factor);
}

struct SparseMatrix {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stored = 0;
  uint64_t offsets = 0;  // or, with coordinates, the indices of the rows
  uint64_t indices = 0;
  uint64_t values = 0;
  int offset_type = 0;
  int index_type = 0;
  int base = 0;
  int type = 0;
};

bool ask_for_arrays(LibraryCall& call, uint64_t descriptor, int format, SparseMatrix& out) {
  auto& [rows, columns, stored, offsets, indices, values, offset_type, index_type, base, type] = out;
  if (format == kCompressedRows) {
    return call.ask<"cusparseCsrGet">(descriptor, &rows, &columns, &stored, &offsets, &indices, &values, &offset_type,
                                      &index_type, &base, &type);
  }
  if (format == kCompressedColumns) {
    return call.ask<"cusparseCscGet">(descriptor, &rows, &columns, &stored, &offsets, &indices, &values, &offset_type,
                                      &index_type, &base, &type);
  }
  const bool is_known =
      format == kCoordinates && call.ask<"cusparseCooGet">(descriptor, &rows, &columns, &stored, &offsets, &indices,
                                                           &values, &index_type, &base, &type);
  offset_type = index_type;
  return is_known;
}

// `use` and `factor` are those of its values. Its indices are always read.
void declare_sparse(LibraryCall& call, Use use, uint64_t descriptor, Factor factor) {
  int format = 0;
  int batches = 0;
  SparseMatrix sparse;
  // The library does not give the strides of a batch back.
  if (descriptor == 0 || !call.ask<"cusparseSpMatGetFormat">(descriptor, &format) ||
      !call.ask<"cusparseSpMatGetStridedBatch">(descriptor, &batches) || batches > 1 ||
      !ask_for_arrays(call, descriptor, format, sparse))
    return call.give_up();
  const int64_t offsets = format == kCoordinates      ? sparse.stored
                          : format == kCompressedRows ? sparse.rows + 1
                                                      : sparse.columns + 1;
  const Factor of_indices = use == Use::kRead ? factor : Factor::kNotZero;
  constexpr std::string_view kIndices = "the sparse matrix's indices";
  call.declare(Use::kRead, kIndices, sparse.offsets, elements(offsets, size_of_index(sparse.offset_type)), of_indices);
  call.declare(Use::kRead, kIndices, sparse.indices, elements(sparse.stored, size_of_index(sparse.index_type)),
               of_indices);
  call.declare(use, "the sparse matrix's values", sparse.values, elements(sparse.stored, size_of(sparse.type)), factor);
}

}  // namespace

void declare_sparse_times_vector(LibraryCall& call, uint64_t alpha, uint64_t a, uint64_t x, uint64_t beta, uint64_t y,
                                 uint64_t factor_size) {
  const Factor of_product = call.factor("alpha", alpha, factor_size);
  declare_sparse(call, Use::kRead, a, of_product);
  declare_dense_vector(call, Use::kRead, "X", x, of_product);
  declare_dense_vector(call, Use::kWrite, "Y", y, call.factor("beta", beta, factor_size));
}

void declare_sparse_times_matrix(LibraryCall& call, uint64_t alpha, uint64_t a, uint64_t b, uint64_t beta, uint64_t c,
                                 uint64_t factor_size) {
  const Factor of_product = call.factor("alpha", alpha, factor_size);
  declare_sparse(call, Use::kRead, a, of_product);
  declare_dense_matrix(call, Use::kRead, "B", b, of_product);
  declare_dense_matrix(call, Use::kWrite, "C", c, call.factor("beta", beta, factor_size));
}

void declare_sampled_product(LibraryCall& call, uint64_t alpha, uint64_t a, uint64_t b, uint64_t beta, uint64_t c,
                             uint64_t factor_size) {
  const Factor of_product = call.factor("alpha", alpha, factor_size);
  declare_dense_matrix(call, Use::kRead, "A", a, of_product);
  declare_dense_matrix(call, Use::kRead, "B", b, of_product);
  declare_sparse(call, Use::kWrite, c, call.factor("beta", beta, factor_size));
}

void declare_sparse_to_dense(LibraryCall& call, uint64_t sparse, uint64_t dense) {
  declare_sparse(call, Use::kRead, sparse, Factor::kNotZero);
  declare_dense_matrix(call, Use::kWrite, "B", dense, Factor::kZero);
}

}  // namespace cuvet::interposer
