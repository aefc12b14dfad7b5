// Calls that create objects, and that allocate, free and share memory.
#include <cuda.h>

#include "analyzer/decode/parts.h"

namespace cuvet::decode {
namespace {

using trace::read_as;
using trace::Role;
using trace::Variant;

int device_of(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : kNoDevice;
}

MemoryKind memory_kind(Variant variant) {
  switch (variant) {
    case Variant::kManaged: return MemoryKind::kManaged;
    case Variant::kPinned: return MemoryKind::kPinned;
    case Variant::kRegistered: return MemoryKind::kRegistered;
    case Variant::kAlias: return MemoryKind::kAlias;
    case Variant::kPool: return MemoryKind::kPool;
    case Variant::kIpc: return MemoryKind::kIpc;
    case Variant::kReservation: return MemoryKind::kReservation;
    case Variant::kMapping: return MemoryKind::kMapping;
    case Variant::kGlobal: return MemoryKind::kGlobal;
    case Variant::kExternal: return MemoryKind::kExternal;
    default: return MemoryKind::kDevice;
  }
}

// Where memory from a pool or a physical allocation will lie.
struct Home {
  int device = kNoDevice;
  Placement placement = Placement::kDevice;
};

// Toolkits before 13.0 have no name for CU_MEM_ALLOCATION_TYPE_MANAGED.
constexpr uint64_t kManagedAllocationType = 2;

Home home_of(const CUmemLocation& location, uint64_t allocation_type) {
  if (allocation_type == kManagedAllocationType) return {kNoDevice, Placement::kManaged};
  const bool is_host = location.type == CU_MEM_LOCATION_TYPE_HOST || location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA ||
                       location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
  return {device_of(location), is_host ? Placement::kHost : Placement::kDevice};
}

Home home_in_arguments(const trace::Call& call, Kind kind) {
  if (call.has(Role::kDevice)) return {static_cast<int>(call.number(Role::kDevice))};
  if (kind == Kind::kPhysicalMemory && call.function->variant != Variant::kIpc) {
    const auto physical = read_as<CUmemAllocationProp>(bytes_named(call, "prop"));
    return home_of(physical.location, physical.type);
  }
  if (kind != Kind::kPool) return {};
  const trace::Bytes properties = bytes_named(call, "poolProps");
  if (properties.empty()) {
    return home_of(read_as<CUmemLocation>(bytes_named(call, "location")),
                   call.value(call.function->field_named("type")).number);
  }
  const auto pool = read_as<CUmemPoolProps>(properties);
  return home_of(pool.location, pool.allocType);
}

void add_resource(const trace::Call& call, std::vector<Handle>& handles) {
  const auto resource = read_as<CUDA_RESOURCE_DESC>(bytes_named(call, "pResDesc"));
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) handles.push_back({Kind::kArray, word(resource.res.array.hArray)});
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    handles.push_back({Kind::kMipmappedArray, word(resource.res.mipmap.hMipmappedArray)});
  }
}

}  // namespace

void decode_create(const trace::Call& call, std::vector<Action>& actions) {
  Create create{handle_of(call, Role::kTarget), handle_of(call, Role::kFrom)};
  const Kind kind = create.handle.kind;
  const uint64_t flags = call.number(Role::kFlags);
  if (call.has(Role::kNode)) create.parent = {Kind::kGraph, call.number(Role::kNode)};
  create.is_borrowed = call.function->call_class == trace::CallClass::kBorrow;
  create.is_non_blocking = kind == Kind::kStream && (flags & CU_STREAM_NON_BLOCKING) != 0;
  create.is_shared =
      call.function->variant == Variant::kIpc || (kind == Kind::kEvent && (flags & CU_EVENT_INTERPROCESS) != 0);
  create.syncs_memory_operations = kind == Kind::kContext && (flags & CU_CTX_SYNC_MEMOPS) != 0;
  const Home home = home_in_arguments(call, kind);
  create.device = home.device;
  create.placement = home.placement;
  create.size = call.number(Role::kSize);
  create.name = static_cast<uint32_t>(call.number(call.has(Role::kName) ? Role::kName : Role::kPath));
  create.image = static_cast<uint32_t>(call.number(Role::kImage));
  if (kind == Kind::kTexture || kind == Kind::kSurface) add_resource(call, actions.front().handles);
  actions.front().operation = create;

  const auto handles = trace::read_all<uint64_t>(call.bytes(Role::kTarget));
  for (size_t i = 0; i < handles.size(); ++i) {
    create.handle.value = handles[i];
    (i == 0 ? actions.front() : actions.emplace_back()).operation = create;
  }
}

Operation decode_allocate(const trace::Call& call) {
  Allocate allocate{memory_kind(call.function->variant), call.number(Role::kTarget), call.number(Role::kSize),
                    handle_of(call, Role::kFrom)};
  allocate.name = static_cast<uint32_t>(call.number(Role::kName));
  allocate.host_address = call.number(Role::kAddress);
  if (call.function->variant == Variant::kPitched)
    allocate.size = call.number(Role::kPitch) * call.number(Role::kHeight);
  if (allocate.kind == MemoryKind::kExternal) {
    allocate.size = read_as<CUDA_EXTERNAL_MEMORY_BUFFER_DESC>(bytes_named(call, "bufferDesc")).size;
  }
  return allocate;
}

Allocate decode_allocation_node(const trace::Call& call, trace::Bytes parameters) {
  const auto node = read_as<CUDA_MEM_ALLOC_NODE_PARAMS>(parameters);
  const Home home = home_of(node.poolProps.location, node.poolProps.allocType);
  Allocate allocate{.kind = MemoryKind::kGraph, .address = node.dptr, .size = node.bytesize};
  const auto grants = trace::read_all<CUmemAccessDesc>(bytes_named(call, "accessDescs"));
  // Traces of earlier releases lack the list, and the memory then counts as within reach of every device.
  if (grants.size() != node.accessDescCount) return allocate;
  allocate.device = home.device;
  allocate.placement = home.placement;
  for (const auto& grant : grants)
    allocate.access.set(device_of(grant.location), grant.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE);
  return allocate;
}

// Only a device's pool of pinned memory is used without being named.
Operation decode_set_pool(const trace::Call& call) {
  const int device = home_in_arguments(call, Kind::kPool).device;
  return device == kNoDevice ? Operation(Other{}) : SetPool{call.number(Role::kTarget), device};
}

Operation decode_free(const trace::Call& call) {
  return Free{memory_kind(call.function->variant), call.number(Role::kTarget), call.number(Role::kSize)};
}

Operation decode_set_access(const trace::Call& call) {
  SetAccess access{call.number(Role::kTarget), call.number(Role::kAddress), call.number(Role::kSize)};
  for (const auto& grant : trace::read_all<CUmemAccessDesc>(call.bytes(Role::kParameters))) {
    access.grants.push_back({device_of(grant.location), grant.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE});
  }
  return access;
}

}  // namespace cuvet::decode
