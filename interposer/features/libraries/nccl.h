// The buffers of NCCL's collectives, which depend on the communicator's size and on the caller's rank in it.
#pragma once

#include "interposer/features/libraries/call.h"

namespace cuvet::interposer {

// `type` is an ncclDataType_t.
Shape items(int64_t count, int type);

// If the library does not say, the call is not described.
int rank_in(LibraryCall& call, uint64_t communicator);
int ranks_in(LibraryCall& call, uint64_t communicator);

void declare_broadcast(LibraryCall& call, uint64_t sent, uint64_t received, const Shape& shape, bool is_root);
void declare_gathered(LibraryCall& call, uint64_t sent, uint64_t received, int64_t count, int type,
                      uint64_t communicator);

}  // namespace cuvet::interposer
