#include "interposer/features/libraries/nccl.h"

namespace cuvet::interposer {
namespace {

uint64_t size_of_item(int type) {
  // In the order of ncclDataType_t: integers of 8, 32 and 64 bits, each signed and unsigned, and then half, float,
  // double, bfloat16 and the two 8-bit floats.
  constexpr uint8_t kSizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  return static_cast<size_t>(type) < std::size(kSizes) ? kSizes[type] : 0;
}

}  // namespace

Shape items(int64_t count, int type) { return elements(count, size_of_item(type)); }

int rank_in(LibraryCall& call, uint64_t communicator) {
  int rank = 0;
  if (communicator == 0 || !call.ask<"ncclCommUserRank">(communicator, &rank)) call.give_up();
  return rank;
}

int ranks_in(LibraryCall& call, uint64_t communicator) {
  int count = 0;
  if (communicator == 0 || !call.ask<"ncclCommCount">(communicator, &count)) call.give_up();
  return count;
}

void declare_broadcast(LibraryCall& call, uint64_t sent, uint64_t received, const Shape& shape, bool is_root) {
  if (is_root) call.declare(Use::kRead, "sendbuff", sent, shape);
  if (!is_root || sent != received) call.declare(Use::kWrite, "recvbuff", received, shape);
}

void declare_gathered(LibraryCall& call, uint64_t sent, uint64_t received, int64_t count, int type,
                      uint64_t communicator) {
  const int rank = rank_in(call, communicator);
  const int ranks = ranks_in(call, communicator);
  const auto declare_parts = [&](int first, int end) {
    call.declare(Use::kWrite, "recvbuff", received,
                 items(count, type).repeated(end - first, count).moved_by(first * count));
  };
  // In place, the caller's own part is already where it belongs.
  if (sent != received + static_cast<uint64_t>(rank * count) * size_of_item(type)) return declare_parts(0, ranks);
  declare_parts(0, rank);
  declare_parts(rank + 1, ranks);
}

}  // namespace cuvet::interposer
