// Memory pools and stream-ordered allocation.
#include <algorithm>

#include "simulator/capture.h"
#include "simulator/context.h"
#include "simulator/memory.h"
#include "simulator/node_work.h"

namespace cuvet::simulator::api {
namespace {

Pool& current_pool(Device& device) {
  return device.current_pool != nullptr ? *device.current_pool : default_pool(device);
}

using PoolPlace = std::pair<Device*, Placement>;

// The pools of the host and of managed memory. A device keeps its own.
struct OtherPools {
  std::map<PoolPlace, Pool*> defaults;
  std::map<PoolPlace, Pool*> chosen;
};

PoolPlace place_of(const CUmemLocation& location, CUmemAllocationType type) {
  const bool names_host = location.type == CU_MEM_LOCATION_TYPE_HOST || location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA;
#if CUDA_VERSION >= 13000
  if (type == CU_MEM_ALLOCATION_TYPE_MANAGED)
    return {location.type == CU_MEM_LOCATION_TYPE_DEVICE ? &device_at(location) : &device_at(0), Placement::kManaged};
#endif
  require(type == CU_MEM_ALLOCATION_TYPE_PINNED);
  return names_host ? PoolPlace(&device_at(0), Placement::kHost) : PoolPlace(&device_at(location), Placement::kDevice);
}

Pool& default_pool_at(PoolPlace place) {
  if (place.second == Placement::kDevice) return default_pool(*place.first);
  Pool*& pool = immortal<OtherPools>().defaults[place];
  if (pool == nullptr) pool = &create_pool(*place.first, place.second);
  pool->is_default = true;
  return *pool;
}

Pool*& chosen_pool(PoolPlace place) {
  return place.second == Placement::kDevice ? place.first->current_pool : immortal<OtherPools>().chosen[place];
}

CUdeviceptr capture_allocation(Stream& stream, const Pool& pool, std::size_t size) {
  if (pool.placement != Placement::kDevice)
    fail(CUDA_ERROR_NOT_SUPPORTED, "The simulated driver captures allocations only from a device's pool");
  std::vector<CUmemAccessDesc> access;
  for (int ordinal = 0; ordinal < device_count(); ++ordinal) {
    if (!pool.state->accessible_from[ordinal]) continue;
    access.push_back({{CU_MEM_LOCATION_TYPE_DEVICE, ordinal}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE});
  }
  CUDA_MEM_ALLOC_NODE_PARAMS parameters{
      .accessDescs = access.data(), .accessDescCount = access.size(), .bytesize = size};
  parameters.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  parameters.poolProps.location = {CU_MEM_LOCATION_TYPE_DEVICE, pool.device->ordinal};
  const auto allocation = std::make_shared<GraphAllocation>(parameters);
  capture_work(stream, allocation);
  return allocation->parameters().dptr;
}

void allocate_from(Pool& pool, CUdeviceptr* address, std::size_t size, Stream& stream) {
  required(address) = 0;
  if (size == 0) return;
  if (stream.is_capturing()) {
    *address = capture_allocation(stream, pool, size);
    return;
  }
  refuse_implicit_dependency(stream);
  refuse_unsafe_call();
  Pool::State& state = *pool.state;
  require(pool.max_size == 0 || size <= pool.max_size - state.bytes_used, CUDA_ERROR_OUT_OF_MEMORY);
  *address = allocate({.kind = BlockKind::kPool,
                       .size = size,
                       .device = pool.device,
                       .pool = handle_of(&pool),
                       .pool_state = pool.state,
                       .placement = pool.placement})
                 .start;
  state.bytes_used += size;
  state.most_bytes_used = std::max(state.most_bytes_used, state.bytes_used);
}

bool is_reuse_policy(CUmemPool_attribute attribute) {
  return attribute >= CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES &&
         attribute <= CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
}

}  // namespace

void cuMemAllocAsync(CUdeviceptr* address, std::size_t size, CUstream handle) {
  Stream& stream = stream_of(handle);
  allocate_from(current_pool(*stream.context->device), address, size, stream);
}

void cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t size, CUmemoryPool pool, CUstream handle) {
  Stream& stream = stream_of(handle);
  allocate_from(lookup<Pool>(pool), address, size, stream);
}

void cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  Stream& stream = stream_of(handle);
  if (address == 0) return;
  if (stream.is_capturing()) return capture_work(stream, free_work(address));
  refuse_implicit_dependency(stream);
  refuse_unsafe_call();
  Block& block = block_starting_at(address);
  require(block.kind != BlockKind::kManaged, CUDA_ERROR_NOT_SUPPORTED);
  require(block.kind == BlockKind::kPool || block.kind == BlockKind::kGraph || block.kind == BlockKind::kDevice);
  release(block);
}

void cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  required(pool) = handle_of(&default_pool(device_at(device)));
}

void cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  required(pool) = handle_of(&current_pool(device_at(device)));
}

void cuDeviceSetMemPool(CUdevice device, CUmemoryPool handle) {
  Pool& pool = lookup<Pool>(handle);
  require(pool.device == &device_at(device) && pool.placement != Placement::kHost);
  pool.device->current_pool = &pool;
}

void cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  required(pool) = handle_of(&default_pool_at(place_of(required(location), type)));
}

void cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  const PoolPlace place = place_of(required(location), type);
  Pool* chosen = chosen_pool(place);
  required(pool) = handle_of(chosen != nullptr ? chosen : &default_pool_at(place));
}

void cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool handle) {
  const PoolPlace place = place_of(required(location), type);
  Pool& pool = lookup<Pool>(handle);
  require(place == PoolPlace(pool.device, pool.placement));
  chosen_pool(place) = &pool;
}

void cuMemPoolCreate(CUmemoryPool* handle, const CUmemPoolProps* properties) {
  require(handle != nullptr);
  const auto [device, placement] = place_of(required(properties).location, properties->allocType);
  Pool& pool = create_pool(*device, placement);
  pool.max_size = properties->maxSize;
  *handle = handle_of(&pool);
}

void cuMemPoolDestroy(CUmemoryPool handle) {
  Pool& pool = lookup<Pool>(handle);
  require(!pool.is_default);
  for (Pool** chosen : {&pool.device->current_pool, &chosen_pool({pool.device, pool.placement})}) {
    if (*chosen == &pool) *chosen = nullptr;
  }
  table<Pool>().destroy(pool);
}

// A pool here keeps no memory beyond what is in use.
void cuMemPoolTrimTo(CUmemoryPool pool, std::size_t) { lookup<Pool>(pool); }

void cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  Pool& pool = lookup<Pool>(handle);
  if (is_reuse_policy(attribute)) {
    pool.reuse_policies[attribute - 1] = required(static_cast<int*>(value));
  } else if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
    pool.release_threshold = required(static_cast<cuuint64_t*>(value));
  } else {
    require(attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH || attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH);
    require(required(static_cast<cuuint64_t*>(value)) == 0);
    pool.state->most_bytes_used = pool.state->bytes_used;
  }
}

void cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  const Pool& pool = lookup<Pool>(handle);
  if (is_reuse_policy(attribute)) {
    required(static_cast<int*>(value)) = pool.reuse_policies[attribute - 1];
    return;
  }
  cuuint64_t& bytes = required(static_cast<cuuint64_t*>(value));
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: bytes = pool.release_threshold; break;
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: bytes = pool.state->bytes_used; break;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: bytes = pool.state->most_bytes_used; break;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: bytes = round_up(pool.state->bytes_used, kGranularity); break;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: bytes = round_up(pool.state->most_bytes_used, kGranularity); break;
    default: fail(CUDA_ERROR_INVALID_VALUE);
  }
}

void cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* descriptions, std::size_t count) {
  const Pool& pool = lookup<Pool>(handle);
  for (const CUmemAccessDesc& access : array_argument(descriptions, count)) {
    const Device& device = device_at(access.location);
    const bool allowed = access.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE;
    require(allowed || &device != pool.device || pool.placement != Placement::kDevice, CUDA_ERROR_INVALID_DEVICE);
    pool.state->accessible_from[device.ordinal] = allowed;
  }
}

void cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  const bool allowed = lookup<Pool>(pool).state->accessible_from[device_at(required(location)).ordinal];
  required(flags) = allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

}  // namespace cuvet::simulator::api
