// Which part each piece of device memory is on, and how much of its share each part has used.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "interposer/split/parts.h"

namespace cuvet::split {

using AccessByPart = std::array<CUmemAccess_flags, kMaxParts>;

struct Block {
  size_t size = 0;
  int part = 0;
  bool is_charged = false;      // it counts against the part's share
  CUcontext context = nullptr;  // if it ends with one
  AccessByPart access{};        // of a mapping
};

using BlockMap = std::map<CUdeviceptr, Block>;

void add_block(CUdeviceptr address, const Block& block);
BlockMap take_blocks(CUdeviceptr address, size_t size);
void forget_blocks_of(CUcontext context);
std::optional<Block> block_at(CUdeviceptr address);

// The blocks are forgotten before the driver frees them, since another thread may get their addresses at once.
template <class Release>
CUresult release_blocks(CUdeviceptr address, size_t size, Release release) {
  const BlockMap taken = take_blocks(address, size);
  const CUresult result = release();
  if (result != CUDA_SUCCESS) {
    for (const auto& [start, block] : taken) add_block(start, block);
  }
  return result;
}

// For mappings: the most that any part could do in a range if `changes` were applied, and applying them.
using AccessChanges = std::map<int, CUmemAccess_flags>;
CUmemAccess_flags widest_access(CUdeviceptr address, size_t size, const AccessChanges& changes);
void change_access(CUdeviceptr address, size_t size, const AccessChanges& changes);

size_t free_bytes(int part);
// Whether the caller may take this much more of a part.
bool has_room(int part, size_t size);
void charge(int part, ptrdiff_t bytes);

// The part of any pointer that the driver knows. Pinned and managed memory is on the part of its context.
int part_of_pointer(CUdeviceptr address);

}  // namespace cuvet::split
