#include "simulator/memory.h"

#include <algorithm>
#include <array>

#include "simulator/context.h"

namespace cuvet::simulator {
namespace {

constexpr std::size_t kAlignment = 512;

struct DeviceSpaces {
  AddressSpace small{kAlignment, false};
  AddressSpace large{kGranularity, false};
  AddressSpace pooled{kAlignment, false};
};

struct Memory {
  std::map<CUdeviceptr, Block> blocks;
  std::vector<DeviceSpaces> devices = std::vector<DeviceSpaces>(device_count());
  AddressSpace small_host{kAlignment, true};
  AddressSpace large_host{kGranularity, true};
};

Memory& memory() { return immortal<Memory>(); }

bool has_host_address(const Block& block) { return block.is_host_memory() || block.is_managed(); }

bool is_charged(const Block& block) {
  if (block.placement != Placement::kDevice) return false;
  return block.kind == BlockKind::kDevice || block.kind == BlockKind::kPool || block.kind == BlockKind::kGraph ||
         block.kind == BlockKind::kGlobal;
}

AddressSpace& space_for(const Block& block) {
  const bool large = block.size >= kGranularity;
  if (has_host_address(block)) return large ? memory().large_host : memory().small_host;
  DeviceSpaces& spaces = memory().devices[block.device->ordinal];
  if (block.kind == BlockKind::kPool || block.kind == BlockKind::kGraph) return spaces.pooled;
  return large ? spaces.large : spaces.small;
}

}  // namespace

bool Block::is_accessible_from(Context& user) const {
  const int ordinal = user.device->ordinal;
  switch (kind) {
    case BlockKind::kManaged:
    case BlockKind::kPinned:
    case BlockKind::kRegistered: return true;
    case BlockKind::kMapping: return readable_from[ordinal];
    case BlockKind::kGraph: return user.device == device || readable_from[ordinal];
    case BlockKind::kImported: return user.device == device || &user.home() == context;
    case BlockKind::kPool: return is_managed() || pool_state->accessible_from[ordinal];
    default: return user.device == device || user.home().has_peer(*context);
  }
}

void charge(Device& device, std::size_t size) {
  if (size > kDeviceMemory - device.bytes_used) {
    fail(CUDA_ERROR_OUT_OF_MEMORY, "Cannot allocate %zu bytes: device %d has %zu free", size, device.ordinal,
         kDeviceMemory - device.bytes_used);
  }
  device.bytes_used += size;
}

Block& allocate(Block block) {
  // The host has no more to pin than a few devices hold.
  require(block.size <= 16 * kDeviceMemory, CUDA_ERROR_OUT_OF_MEMORY);
  if (is_charged(block)) charge(*block.device, block.size);
  block.space = &space_for(block);
  block.start = block.space->take(block.size);
  if (!has_host_address(block) && !block.storage) block.storage = std::make_shared<Storage>(block.size);
  return add_block(std::move(block));
}

Block& add_block(Block block) {
  block.id = next_id();
  const CUdeviceptr start = block.start;
  return memory().blocks[start] = std::move(block);
}

void release(Block& block) {
  block.live = false;
  if (block.held_by_graph) return;
  if (is_charged(block)) block.device->bytes_used -= block.size;
  if (block.pool_state) block.pool_state->bytes_used -= block.size;
  if (block.space != nullptr) block.space->give_back(block.start, block.size);
  const CUdeviceptr start = block.start;
  memory().blocks.erase(start);
}

void destroy_blocks(Context& context) {
  for (auto next = memory().blocks.begin(); next != memory().blocks.end();) {
    Block& block = (next++)->second;
    if (block.context == &context) release(block);
  }
}

Block* find_block(CUdeviceptr address) {
  const auto after = memory().blocks.upper_bound(address);
  if (after == memory().blocks.begin()) return nullptr;
  Block& block = std::prev(after)->second;
  return address - block.start < block.size ? &block : nullptr;
}

Block& block_starting_at(CUdeviceptr address) {
  Block* block = find_block(address);
  if (block == nullptr || block->start != address || !block->live) {
    fail(CUDA_ERROR_INVALID_VALUE, "%#llx is not the start of an allocation", address);
  }
  return *block;
}

bool overlaps_block(CUdeviceptr start, std::size_t size) {
  const auto next = memory().blocks.lower_bound(start);
  return find_block(start) != nullptr || (next != memory().blocks.end() && next->first - start < size);
}

Pool& create_pool(Device& device, Placement placement) {
  Pool& pool = table<Pool>().create();
  pool.device = &device;
  pool.state = std::make_shared<Pool::State>();
  pool.placement = placement;
  pool.state->accessible_from.set(device.ordinal, placement == Placement::kDevice);
  return pool;
}

Pool& default_pool(Device& device) {
  if (device.default_pool == nullptr) device.default_pool = &create_pool(device);
  device.default_pool->is_default = true;
  return *device.default_pool;
}

bool is_device_address(CUdeviceptr address) {
  return immortal<Reservations>().space.contains(address) ||
         std::any_of(memory().devices.begin(), memory().devices.end(), [&](const DeviceSpaces& spaces) {
           return spaces.small.contains(address) || spaces.large.contains(address) || spaces.pooled.contains(address);
         });
}

bool is_driver_address(CUdeviceptr address) {
  return is_device_address(address) || memory().small_host.contains(address) || memory().large_host.contains(address);
}

bool is_unmapped(CUdeviceptr address) {
  if (immortal<Reservations>().space.contains(address)) return find_block(address) == nullptr;
  return memory().large_host.is_free(address) ||
         std::any_of(memory().devices.begin(), memory().devices.end(),
                     [&](const DeviceSpaces& spaces) { return spaces.large.is_free(address); });
}

}  // namespace cuvet::simulator
