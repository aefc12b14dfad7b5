// Records what allocators do with their pieces. Each allocator has an adapter in this folder, which calls this.
#pragma once

#include <cstdint>

#include "trace/format.h"

namespace cuvet::interposer {

struct PieceEvent {
  trace::PieceAction action;
  trace::Allocator allocator;
  uint64_t pool;
  uint64_t address;
  uint64_t size;
};

// False with --no-tensors, and when nothing is being recorded.
bool follows_pieces();

void record_piece(const PieceEvent& event);

}  // namespace cuvet::interposer
