// Stream-ordered memory: pools, and the allocation nodes of graphs. Every part but the first has a created pool as its
// default pool.
#include <algorithm>

#include "interposer/split/arguments.h"
#include "interposer/split/blocks.h"
#include "interposer/split/callers.h"
#include "interposer/split/contexts.h"

namespace cuvet::split::api {
namespace {

struct Pool {
  int part = 0;  // -1 for the host's memory
  bool is_default = false;
  AccessByPart access{};
};

struct Pools {
  std::map<CUmemoryPool, Pool> by_handle;
  std::array<CUmemoryPool, kMaxParts> defaults{};
  std::array<CUmemoryPool, kMaxParts> chosen{};  // null while a part uses its default
  std::mutex creating;
  std::map<CUdeviceptr, std::vector<CUmemAccessDesc>> node_access;  // what the program gave each allocation node
};

Pool pool_of(CUmemoryPool handle) {
  const std::lock_guard lock(tables_mutex());
  const auto& pools = lasting<Pools>().by_handle;
  const auto found = pools.find(handle);
  return found != pools.end() ? found->second : Pool{};
}

CUresult create_pool(CUmemoryPool* handle, const CUmemPoolProps* properties, bool is_default) {
  const CUresult result = REAL(cuMemPoolCreate)(handle, RealCopy(properties).get());
  if (result != CUDA_SUCCESS) return result;
  const Pool pool{part_at(properties->location), is_default};
  const std::lock_guard lock(tables_mutex());
  lasting<Pools>().by_handle[*handle] = pool;
  return CUDA_SUCCESS;
}

bool has_created_default(CUdevice device) { return device != 0 && is_part(device); }

[[maybe_unused]] bool has_created_default(const CUmemLocation* location, CUmemAllocationType type) {
  return location != nullptr && part_at(*location) > 0 && type == CU_MEM_ALLOCATION_TYPE_PINNED;
}

template <class Node>
CUresult add_node_block(CUresult result, const Node& real, Node& own) {
  if (result != CUDA_SUCCESS) return result;
  own.dptr = real.dptr;
  add_block(own.dptr, {own.bytesize, std::max(part_at(own.poolProps.location), 0)});
  const std::lock_guard lock(tables_mutex());
  lasting<Pools>().node_access[own.dptr].assign(
      own.accessDescs, own.accessDescs + (own.accessDescs != nullptr ? own.accessDescCount : 0));
  return CUDA_SUCCESS;
}

// All parts can reach the memory anyway, so the list of those that may is left out.
template <class Node>
Node real_node(Node node) {
  make_real(node.poolProps);
  node.accessDescs = nullptr;
  node.accessDescCount = 0;
  return node;
}

template <class Add>
CUresult add_node(CUgraphNodeParams* parameters, Add add) {
  if (parameters == nullptr || parameters->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC) return add(parameters);
  CUgraphNodeParams real = *parameters;
  real.alloc = real_node(real.alloc);
  return add_node_block(add(&real), real.alloc, parameters->alloc);
}

}  // namespace

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  const CUresult status = REAL(cuDeviceGetDefaultMemPool)(pool, real_device(device));
  if (status != CUDA_SUCCESS || device == 0) return status;
  auto& pools = lasting<Pools>();
  const std::lock_guard lock(pools.creating);
  CUresult result = CUDA_SUCCESS;
  if (pools.defaults[device] == nullptr) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    // The first use may come during a capture, which this call of our own must not break.
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    REAL(cuThreadExchangeStreamCaptureMode)(&mode);
    result = create_pool(&pools.defaults[device], &properties, true);
    REAL(cuThreadExchangeStreamCaptureMode)(&mode);
  }
  *pool = pools.defaults[device];
  return result;
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  if (!has_created_default(device)) return REAL(cuDeviceGetMemPool)(pool, device);
  const CUresult result = api::cuDeviceGetDefaultMemPool(pool, device);
  const std::lock_guard lock(tables_mutex());
  if (CUmemoryPool chosen = lasting<Pools>().chosen[device]; result == CUDA_SUCCESS && chosen != nullptr)
    *pool = chosen;
  return result;
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  if (is_part(device) && pool_of(pool).part != device) return CUDA_ERROR_INVALID_VALUE;
  if (!has_created_default(device)) return REAL(cuDeviceSetMemPool)(device, pool);
  const std::lock_guard lock(tables_mutex());
  lasting<Pools>().chosen[device] = pool;
  return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUresult cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  if (has_created_default(location, type)) return api::cuDeviceGetDefaultMemPool(pool, location->id);
  return REAL(cuMemGetDefaultMemPool)(pool, RealCopy(location).get(), type);
}

CUresult cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  if (has_created_default(location, type)) return api::cuDeviceGetMemPool(pool, location->id);
  return REAL(cuMemGetMemPool)(pool, RealCopy(location).get(), type);
}

CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  if (has_created_default(location, type)) return api::cuDeviceSetMemPool(location->id, pool);
  return REAL(cuMemSetMemPool)(RealCopy(location).get(), type, pool);
}
#endif

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return create_pool(pool, properties, false);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  if (pool_of(pool).is_default) return CUDA_ERROR_INVALID_VALUE;
  {
    const std::lock_guard lock(tables_mutex());
    lasting<Pools>().by_handle.erase(pool);
    std::ranges::replace(lasting<Pools>().chosen, pool, CUmemoryPool{});
  }
  return REAL(cuMemPoolDestroy)(pool);
}

// Taking a peer's access away must not take the owner's, so only the owner's changes and grants reach the driver.
CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* list, size_t count) {
  if (list == nullptr) return REAL(cuMemPoolSetAccess)(handle, list, count);
  const int owner = pool_of(handle).part;
  for (const CUmemAccessDesc& entry : std::span(list, count)) {
    const int part = part_at(entry.location);
    if (part < 0 || part == owner || entry.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) {
      const CUmemAccessDesc real{real_value(entry.location), entry.flags};
      if (const CUresult result = REAL(cuMemPoolSetAccess)(handle, &real, 1); result != CUDA_SUCCESS) return result;
    }
    const std::lock_guard lock(tables_mutex());
    if (part >= 0) lasting<Pools>().by_handle[handle].access[part] = entry.flags;
  }
  return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool handle, CUmemLocation* location) {
  const CUresult result = REAL(cuMemPoolGetAccess)(flags, handle, RealCopy(location).get());
  const Pool pool = pool_of(handle);
  if (result == CUDA_SUCCESS && part_at(*location) >= 0 && location->id != pool.part)
    *flags = pool.access[location->id];
  return result;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool, CUstream stream) {
  const int part = pool_of(pool).part;
  if (part >= 0 && !has_room(part, size)) return CUDA_ERROR_OUT_OF_MEMORY;
  const CUresult result = REAL(cuMemAllocFromPoolAsync)(address, size, pool, stream);
  if (result == CUDA_SUCCESS && part >= 0) add_block(*address, {size, part, true});
  return result;
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream stream) {
  if (const int part = part_of(stream); part != 0) {
    CUmemoryPool pool = nullptr;
    const CUresult result = api::cuDeviceGetMemPool(&pool, part);
    return result == CUDA_SUCCESS ? api::cuMemAllocFromPoolAsync(address, size, pool, stream) : result;
  }
  if (!has_room(0, size)) return CUDA_ERROR_OUT_OF_MEMORY;
  const CUresult result = REAL(cuMemAllocAsync)(address, size, stream);
  if (result == CUDA_SUCCESS) add_block(*address, {size, 0, true});
  return result;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return release_blocks(address, 1, [&] { return REAL(cuMemFreeAsync)(address, stream); });
}

CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                                CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  if (parameters == nullptr) return REAL(cuGraphAddMemAllocNode)(node, graph, dependencies, count, parameters);
  CUDA_MEM_ALLOC_NODE_PARAMS real = real_node(*parameters);
  return add_node_block(REAL(cuGraphAddMemAllocNode)(node, graph, dependencies, count, &real), real, *parameters);
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                        CUgraphNodeParams* parameters) {
  return add_node(parameters, [&](auto* real) { return REAL(cuGraphAddNode)(node, graph, dependencies, count, real); });
}

CUresult cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                           const CUgraphEdgeData* edges, size_t count, CUgraphNodeParams* parameters) {
  return add_node(parameters,
                  [&](auto* real) { return REAL(cuGraphAddNode_v2)(node, graph, dependencies, edges, count, real); });
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  const CUresult result = REAL(cuGraphMemAllocNodeGetParams)(node, parameters);
  if (result != CUDA_SUCCESS || view() == View::kUnsplit) return result;
  parameters->poolProps.location.id = part_of_pointer(parameters->dptr);
  const std::lock_guard lock(tables_mutex());
  const std::vector<CUmemAccessDesc>& access = lasting<Pools>().node_access[parameters->dptr];
  parameters->accessDescs = access.data();
  parameters->accessDescCount = access.size();
  return CUDA_SUCCESS;
}

}  // namespace cuvet::split::api
