// Plain allocations, virtual memory, and questions about pointers.
#include <algorithm>
#include <utility>

#include "interposer/split/arguments.h"
#include "interposer/split/blocks.h"
#include "interposer/split/callers.h"
#include "interposer/split/contexts.h"

namespace cuvet::split::api {
namespace {

struct Physical {
  int part = -1;  // -1 for the host's memory
  size_t charged = 0;
};
using Physicals = std::map<CUmemGenericAllocationHandle, Physical>;

// Memory that another process made counts as being on device 0.
int part_of_handle(CUmemGenericAllocationHandle handle) {
  const std::lock_guard lock(tables_mutex());
  const auto found = lasting<Physicals>().find(handle);
  return found != lasting<Physicals>().end() ? std::max(found->second.part, 0) : 0;
}

// Without a context the driver has an error of its own to give.
bool is_over_share(CUcontext context, size_t size) { return context != nullptr && !has_room(part_of(context), size); }

void show_part(CUpointer_attribute attribute, void* value, CUdeviceptr address) {
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL || view() != View::kParts) return;
  if (int& device = *static_cast<int*>(value); device == 0) device = part_of_pointer(address);
}

// The driver remembers hints for the real device only, so it cannot tell which part they named.
bool cannot_answer(CUmem_range_attribute attribute) {
  return view() != View::kUnsplit && attribute != CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY &&
         attribute != CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE &&
         attribute != CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE;
}

}  // namespace

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t size) {
  CUcontext context = current_context();
  if (is_over_share(context, size)) return CUDA_ERROR_OUT_OF_MEMORY;
  const CUresult result = REAL(cuMemAlloc_v2)(address, size);
  if (result == CUDA_SUCCESS) add_block(*address, {size, part_of(context), true, context});
  return result;
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height, unsigned element) {
  CUcontext context = current_context();
  if (is_over_share(context, width * height)) return CUDA_ERROR_OUT_OF_MEMORY;
  const CUresult result = REAL(cuMemAllocPitch_v2)(address, pitch, width, height, element);
  if (result == CUDA_SUCCESS) add_block(*address, {*pitch * height, part_of(context), true, context});
  return result;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return release_blocks(address, 1, [&] { return REAL(cuMemFree_v2)(address); });
}

CUresult cuMemGetInfo_v2(size_t* available, size_t* total) {
  const CUresult result = REAL(cuMemGetInfo_v2)(available, total);
  if (result != CUDA_SUCCESS || view() == View::kUnsplit) return result;
  if (available != nullptr) *available = std::min(*available, free_bytes(part_of(current_context())));
  if (total != nullptr) *total = share_of(*total);
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* properties,
                     unsigned long long flags) {
  const int part = properties != nullptr ? part_at(properties->location) : -1;
  if (part >= 0 && !has_room(part, size)) return CUDA_ERROR_OUT_OF_MEMORY;
  const CUresult result = REAL(cuMemCreate)(handle, size, RealCopy(properties).get(), flags);
  if (result != CUDA_SUCCESS) return result;
  if (part >= 0) charge(part, static_cast<ptrdiff_t>(size));
  const std::lock_guard lock(tables_mutex());
  lasting<Physicals>()[*handle] = {part, part >= 0 ? size : 0};
  return CUDA_SUCCESS;
}

// The entry stays, since the handle may have been retained or may be asked for again through a mapping.
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  {
    const std::lock_guard lock(tables_mutex());
    if (Physical& physical = lasting<Physicals>()[handle]; physical.part >= 0)
      charge(physical.part, -static_cast<ptrdiff_t>(std::exchange(physical.charged, 0)));
  }
  return REAL(cuMemRelease)(handle);
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties, CUmemGenericAllocationHandle handle) {
  const CUresult result = REAL(cuMemGetAllocationPropertiesFromHandle)(properties, handle);
  if (result == CUDA_SUCCESS && view() == View::kParts && part_at(properties->location) == 0)
    properties->location.id = part_of_handle(handle);
  return result;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  const CUresult result = REAL(cuMemMap)(address, size, offset, handle, flags);
  if (result == CUDA_SUCCESS) add_block(address, {size, part_of_handle(handle)});
  return result;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  return release_blocks(address, size, [&] { return REAL(cuMemUnmap)(address, size); });
}

// The real device gets the widest access that any part has.
CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* list, size_t count) {
  AccessChanges changes;
  std::vector<CUmemAccessDesc> real;
  for (const CUmemAccessDesc& entry : std::span(list, list != nullptr ? count : 0)) {
    if (const int part = part_at(entry.location); part >= 0) {
      changes[part] = entry.flags;
    } else {
      real.push_back(entry);
    }
  }
  if (changes.empty()) return REAL(cuMemSetAccess)(address, size, list, count);
  real.push_back({{CU_MEM_LOCATION_TYPE_DEVICE, 0}, widest_access(address, size, changes)});
  const CUresult result = REAL(cuMemSetAccess)(address, size, real.data(), real.size());
  if (result == CUDA_SUCCESS) change_access(address, size, changes);
  return result;
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  const CUresult result = REAL(cuMemGetAccess)(flags, RealCopy(location).get(), address);
  if (result != CUDA_SUCCESS || part_at(*location) < 0 || view() != View::kParts) return result;
  if (const auto block = block_at(address); block && !block->is_charged) *flags = block->access[location->id];
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const CUresult result = REAL(cuPointerGetAttribute)(value, attribute, address);
  if (result == CUDA_SUCCESS) show_part(attribute, value, address);
  return result;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values, CUdeviceptr address) {
  const CUresult result = REAL(cuPointerGetAttributes)(count, attributes, values, address);
  for (unsigned i = 0; result == CUDA_SUCCESS && i < count; ++i) show_part(attributes[i], values[i], address);
  return result;
}

CUresult cuMemRangeGetAttribute(void* value, size_t value_size, CUmem_range_attribute attribute, CUdeviceptr address,
                                size_t size) {
  if (cannot_answer(attribute)) return CUDA_ERROR_NOT_SUPPORTED;
  return REAL(cuMemRangeGetAttribute)(value, value_size, attribute, address, size);
}

CUresult cuMemRangeGetAttributes(void** values, size_t* value_sizes, CUmem_range_attribute* attributes, size_t count,
                                 CUdeviceptr address, size_t size) {
  if (attributes != nullptr && std::any_of(attributes, attributes + count, cannot_answer))
    return CUDA_ERROR_NOT_SUPPORTED;
  return REAL(cuMemRangeGetAttributes)(values, value_sizes, attributes, count, address, size);
}

}  // namespace cuvet::split::api
