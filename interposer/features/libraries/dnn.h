// The tensors and filters of cuDNN's functions for single operations.
#pragma once

#include "interposer/features/libraries/call.h"

namespace cuvet::interposer {

// The size of a cudnnDataType_t, or 0 if it is unknown, packed or less than a byte.
uint64_t size_of_dnn_type(int type);

// A descriptor of 0 gives nothing.
Shape tensor(LibraryCall& call, uint64_t descriptor);
Shape filter(LibraryCall& call, uint64_t descriptor);
// The size of alpha and beta for work on this tensor.
uint64_t size_of_factor(LibraryCall& call, uint64_t descriptor);

// The cases of cudnnBatchNormOps_t.
inline bool has_activation(int operations) { return operations != 0; }
inline bool adds_before_activation(int operations) { return operations == 2; }

}  // namespace cuvet::interposer
