// Every block of memory that the driver knows, by address.
#pragma once

#include <map>

#include "simulator/address_space.h"
#include "simulator/device.h"
#include "simulator/handles.h"
#include "simulator/storage.h"

namespace cuvet::simulator {

enum class BlockKind { kDevice, kManaged, kPinned, kRegistered, kPool, kGraph, kMapping, kGlobal, kImported };

// Where a pool's memory lies.
enum class Placement { kDevice, kHost, kManaged };

struct Pool : Handled<CUmemoryPool, CUDA_ERROR_INVALID_VALUE> {
  // What its blocks still need once the pool is destroyed.
  struct State {
    DeviceSet accessible_from;
    std::uint64_t bytes_used = 0;
    std::uint64_t most_bytes_used = 0;
  };

  Device* device = nullptr;  // device 0 for a pool that names none
  Placement placement = Placement::kDevice;
  bool is_default = false;
  std::size_t max_size = 0;
  std::uint64_t release_threshold = 0;
  int reuse_policies[3] = {1, 1, 1};
  std::shared_ptr<State> state;
};

// Memory from cuMemCreate. It lives while it has references or mappings.
struct PhysicalMemory : Handled<CUmemGenericAllocationHandle, CUDA_ERROR_INVALID_VALUE> {
  CUmemAllocationProp properties{};
  std::shared_ptr<Storage> storage;
  int references = 0;
  int mappings = 0;
};

struct Block {
  BlockKind kind = BlockKind::kDevice;
  std::size_t size = 0;
  Device* device = nullptr;
  Context* context = nullptr;  // null for memory that outlives contexts
  unsigned flags = 0;

  CUdeviceptr start = 0;
  std::uint64_t id = 0;
  AddressSpace* space = nullptr;
  std::shared_ptr<Storage> storage;  // null where the address is the host's
  bool sync_memops = false;

  CUmemoryPool pool = nullptr;
  std::shared_ptr<Pool::State> pool_state;
  Placement placement = Placement::kDevice;
  PhysicalMemory* physical = nullptr;
  DeviceSet readable_from;  // of a mapping or a graph allocation
  DeviceSet writable_from;
  int open_count = 0;  // of imported memory
  bool held_by_module = false;

  // A graph allocation keeps its address while a graph holds it, but is live only from a launch to a free.
  bool held_by_graph = false;
  bool live = true;

  bool is_host_memory() const {
    return kind == BlockKind::kPinned || kind == BlockKind::kRegistered || placement == Placement::kHost;
  }
  bool is_managed() const { return kind == BlockKind::kManaged || placement == Placement::kManaged; }
  bool is_accessible_from(Context& user) const;
};

// Gives the block an address and storage, and charges its device.
Block& allocate(Block block);
// Adds a block that comes with its address.
Block& add_block(Block block);
// Frees the block. A graph allocation stays in the table while its graph holds it.
void release(Block& block);
void destroy_blocks(Context& context);

// The block that holds the address, or null.
Block* find_block(CUdeviceptr address);
// The same, failing unless a live block starts exactly there.
Block& block_starting_at(CUdeviceptr address);
bool overlaps_block(CUdeviceptr start, std::size_t size);
void charge(Device& device, std::size_t size);

Pool& create_pool(Device& device, Placement placement = Placement::kDevice);
Pool& default_pool(Device& device);

// The ranges from cuMemAddressReserve, with their sizes.
struct Reservations {
  AddressSpace space{kGranularity, false};
  std::map<CUdeviceptr, std::size_t> ranges;
};

// Whether the driver owns the address, in use or not. Any other is the program's own.
bool is_driver_address(CUdeviceptr address);
// Whether the host cannot touch the address.
bool is_device_address(CUdeviceptr address);
// Whether no page is behind a driver address. Small blocks and pool memory stay mapped after a free.
bool is_unmapped(CUdeviceptr address);

}  // namespace cuvet::simulator
