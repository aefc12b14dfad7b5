#include "interposer/split/blocks.h"

#include <algorithm>
#include <ranges>

#include "interposer/split/callers.h"
#include "interposer/split/contexts.h"

namespace cuvet::split {
namespace {

constinit std::array<std::atomic<ptrdiff_t>, kMaxParts> used_bytes{};

std::ranges::subrange<BlockMap::iterator> overlapping(CUdeviceptr address, size_t size) {
  auto& blocks = lasting<BlockMap>();
  auto first = blocks.upper_bound(address);
  if (first != blocks.begin() && address - std::prev(first)->first < std::prev(first)->second.size) --first;
  auto last = first;
  while (last != blocks.end() && (last->first <= address || last->first - address < size)) ++last;
  return {first, last};
}

void refund(const Block& block) {
  if (block.is_charged) charge(block.part, -static_cast<ptrdiff_t>(block.size));
}

}  // namespace

void add_block(CUdeviceptr address, const Block& block) {
  if (block.size == 0) return;
  take_blocks(address, block.size);
  if (block.is_charged) charge(block.part, static_cast<ptrdiff_t>(block.size));
  const std::lock_guard lock(tables_mutex());
  lasting<BlockMap>()[address] = block;
}

BlockMap take_blocks(CUdeviceptr address, size_t size) {
  const std::lock_guard lock(tables_mutex());
  const auto range = overlapping(address, size);
  BlockMap taken(range.begin(), range.end());
  for (const auto& [start, block] : taken) refund(block);
  lasting<BlockMap>().erase(range.begin(), range.end());
  return taken;
}

void forget_blocks_of(CUcontext context) {
  const std::lock_guard lock(tables_mutex());
  std::erase_if(lasting<BlockMap>(), [&](const auto& entry) {
    if (entry.second.context == context) refund(entry.second);
    return entry.second.context == context;
  });
}

std::optional<Block> block_at(CUdeviceptr address) {
  const std::lock_guard lock(tables_mutex());
  const auto range = overlapping(address, 1);
  return range.empty() ? std::nullopt : std::optional(range.front().second);
}

CUmemAccess_flags widest_access(CUdeviceptr address, size_t size, const AccessChanges& changes) {
  CUmemAccess_flags widest = CU_MEM_ACCESS_FLAGS_PROT_NONE;
  for (const auto& [part, flags] : changes) widest = std::max(widest, flags);
  const std::lock_guard lock(tables_mutex());
  for (const auto& [start, block] : overlapping(address, size)) {
    for (int part = 0; part < kMaxParts; ++part) {
      if (!changes.contains(part)) widest = std::max(widest, block.access[part]);
    }
  }
  return widest;
}

void change_access(CUdeviceptr address, size_t size, const AccessChanges& changes) {
  const std::lock_guard lock(tables_mutex());
  for (auto& [start, block] : overlapping(address, size)) {
    for (const auto& [part, flags] : changes) block.access[part] = flags;
  }
}

size_t free_bytes(int part) {
  size_t total = 0;
  if (REAL(cuDeviceTotalMem_v2)(&total, 0) != CUDA_SUCCESS) return SIZE_MAX;
  return share_of(total) - std::min(share_of(total), static_cast<size_t>(used_bytes[part].load()));
}

bool has_room(int part, size_t size) { return view() == View::kUnsplit || size <= free_bytes(part); }

void charge(int part, ptrdiff_t bytes) { used_bytes[part] += bytes; }

int part_of_pointer(CUdeviceptr address) {
  if (const auto block = block_at(address)) return std::max(block->part, 0);
  CUcontext context = nullptr;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_CONTEXT;
  void* value = &context;
  return REAL(cuPointerGetAttributes)(1, &attribute, &value, address) == CUDA_SUCCESS ? part_of(context) : 0;
}

}  // namespace cuvet::split
