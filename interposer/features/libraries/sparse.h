// The operands of cuSPARSE's generic functions, whose descriptors hold both the addresses and the sizes.
#pragma once

#include "interposer/features/libraries/call.h"

namespace cuvet::interposer {

void declare_sparse_times_vector(LibraryCall& call, uint64_t alpha, uint64_t a, uint64_t x, uint64_t beta, uint64_t y,
                                 uint64_t factor_size);
void declare_sparse_times_matrix(LibraryCall& call, uint64_t alpha, uint64_t a, uint64_t b, uint64_t beta, uint64_t c,
                                 uint64_t factor_size);
// A product of dense matrices, of which only the elements that the sparse `c` has are computed.
void declare_sampled_product(LibraryCall& call, uint64_t alpha, uint64_t a, uint64_t b, uint64_t beta, uint64_t c,
                             uint64_t factor_size);
void declare_sparse_to_dense(LibraryCall& call, uint64_t sparse, uint64_t dense);

}  // namespace cuvet::interposer
