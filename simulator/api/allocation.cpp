// Device, pitched, managed, pinned and registered memory.
#include "simulator/capture.h"
#include "simulator/context.h"
#include "simulator/memory.h"

namespace cuvet::simulator::api {
namespace {

CUdeviceptr allocate_here(BlockKind kind, std::size_t size, unsigned flags = 0) {
  Context& context = current_context();
  refuse_unsafe_call();
  require(size > 0);
  return allocate({.kind = kind, .size = size, .device = context.device, .context = &context.home(), .flags = flags})
      .start;
}

// A free needs no context, but refuses a current one that is destroyed.
void check_free_is_possible() {
  if (top_context() != nullptr) current_context();
  refuse_unsafe_call();
}

// Frees that may unmap pages wait for the device first.
void release_when_idle(Block& block) {
  const CUdeviceptr start = block.start;
  const std::uint64_t id = block.id;
  check_usable(*block.context);
  synchronize(*block.context);
  Block& same = block_starting_at(start);
  require(same.id == id);
  release(same);
}

Block& pinned_block(void* address) {
  current_context();
  Block* block = find_block(reinterpret_cast<CUdeviceptr>(address));
  require(block != nullptr && block->is_host_memory());
  return *block;
}

void check_managed(CUdeviceptr address, std::size_t size) {
  const Block* block = find_block(address);
  require(block != nullptr && block->is_managed() && size <= block->start + block->size - address);
}

void check_location(CUmemLocation location) {
  require(location.type != CU_MEM_LOCATION_TYPE_INVALID);
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) device_at(location);
}

CUmemLocation location_of(CUdevice device) {
  return {device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

}  // namespace

void cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  set_optional(free, kDeviceMemory - current_context().device->bytes_used);
  set_optional(total, kDeviceMemory);
}

void cuMemAlloc_v2(CUdeviceptr* address, std::size_t size) {
  require(address != nullptr);
  *address = allocate_here(BlockKind::kDevice, size);
}

void cuMemAllocPitch_v2(CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t height,
                        unsigned element_size) {
  require(element_size == 4 || element_size == 8 || element_size == 16);
  required(pitch) = round_up(width, 512);
  std::size_t size = 0;
  require(!__builtin_mul_overflow(*pitch, height, &size), CUDA_ERROR_OUT_OF_MEMORY);
  api::cuMemAlloc_v2(address, size);
}

void cuMemAllocManaged(CUdeviceptr* address, std::size_t size, unsigned flags) {
  require(address != nullptr && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
  *address = allocate_here(BlockKind::kManaged, size);
}

void cuMemFree_v2(CUdeviceptr address) {
  if (address == 0) return;
  check_free_is_possible();
  Block& block = block_starting_at(address);
  if (block.kind == BlockKind::kPool || block.kind == BlockKind::kGraph) return release(block);
  require((block.kind == BlockKind::kDevice || block.kind == BlockKind::kManaged) && !block.held_by_module);
  release_when_idle(block);
}

void cuMemHostAlloc(void** address, std::size_t size, unsigned flags) {
  require(flags <= (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED));
  current_context();
  required(address) = nullptr;
  if (size > 0) *address = reinterpret_cast<void*>(allocate_here(BlockKind::kPinned, size, flags));
}

void cuMemAllocHost_v2(void** address, std::size_t size) { api::cuMemHostAlloc(address, size, 0); }

void cuMemFreeHost(void* address) {
  if (address == nullptr) return;
  check_free_is_possible();
  Block& block = block_starting_at(reinterpret_cast<CUdeviceptr>(address));
  require(block.kind == BlockKind::kPinned);
  release_when_idle(block);
}

void cuMemHostRegister_v2(void* address, std::size_t size, unsigned flags) {
  Context& context = current_context();
  const auto start = reinterpret_cast<CUdeviceptr>(address);
  refuse_unsafe_call();
  require(address != nullptr && size > 0 && flags < 16 && !is_driver_address(start));
  require(!overlaps_block(start, size), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  add_block({.kind = BlockKind::kRegistered,
             .size = size,
             .device = context.device,
             .context = &context.home(),
             .flags = flags,
             .start = start});
}

void cuMemHostUnregister(void* address) {
  check_free_is_possible();
  const auto start = reinterpret_cast<CUdeviceptr>(address);
  require(address != nullptr);
  require(find_block(start) != nullptr, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  Block& block = block_starting_at(start);
  require(block.kind == BlockKind::kRegistered);
  release_when_idle(block);
}

void cuMemHostGetDevicePointer_v2(CUdeviceptr* device_address, void* address, unsigned flags) {
  pinned_block(address);
  require(flags == 0);
  required(device_address) = reinterpret_cast<CUdeviceptr>(address);
}

void cuMemHostGetFlags(unsigned* flags, void* address) {
  required(flags) = pinned_block(address).flags | CU_MEMHOSTALLOC_DEVICEMAP;
}

void cuMemGetAddressRange_v2(CUdeviceptr* start, std::size_t* size, CUdeviceptr address) {
  current_context();
  const Block* block = find_block(address);
  require(block != nullptr && block->live, CUDA_ERROR_NOT_FOUND);
  set_optional(start, block->start);
  set_optional(size, block->size);
}

// Managed memory never moves here, so the hints below are checked and have nothing to change.

void cuMemPrefetchAsync_v2(CUdeviceptr address, std::size_t size, CUmemLocation location, unsigned flags,
                           CUstream handle) {
  Stream& stream = stream_of(handle);
  require(size > 0 && flags == 0);
  check_managed(address, size);
  check_location(location);
  refuse_while_capturing(stream);
  submit(stream, {});
}

void cuMemPrefetchAsync(CUdeviceptr address, std::size_t size, CUdevice device, CUstream stream) {
  api::cuMemPrefetchAsync_v2(address, size, location_of(device), 0, stream);
}

void cuMemAdvise_v2(CUdeviceptr address, std::size_t size, CUmem_advise advice, CUmemLocation location) {
  current_context();
  require(size > 0 && advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
  check_managed(address, size);
  if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY)
    check_location(location);
}

void cuMemAdvise(CUdeviceptr address, std::size_t size, CUmem_advise advice, CUdevice device) {
  api::cuMemAdvise_v2(address, size, advice, location_of(device));
}

void cuStreamAttachMemAsync(CUstream handle, CUdeviceptr address, std::size_t size, unsigned flags) {
  Stream& stream = stream_of(handle);
  require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST || flags == CU_MEM_ATTACH_SINGLE);
  check_managed(address, size);
  refuse_while_capturing(stream);
  submit(stream, {});
}

#if CUDA_VERSION >= 13000
void cuMemDiscardBatchAsync(CUdeviceptr* addresses, std::size_t* sizes, std::size_t count, unsigned long long flags,
                            CUstream handle) {
  Stream& stream = stream_of(handle);
  require(addresses != nullptr && sizes != nullptr && count > 0 && flags == 0 && !stream.is_legacy());
  for (std::size_t index = 0; index < count; ++index) check_managed(addresses[index], sizes[index]);
  refuse_while_capturing(stream);
  submit(stream, {});
}

void cuMemPrefetchBatchAsync(CUdeviceptr* addresses, std::size_t* sizes, std::size_t count, CUmemLocation* locations,
                             std::size_t* location_starts, std::size_t location_count, unsigned long long flags,
                             CUstream stream) {
  require(location_count > 0 && location_count <= count && required(location_starts) == 0);
  for (const CUmemLocation& location : array_argument(locations, location_count)) check_location(location);
  api::cuMemDiscardBatchAsync(addresses, sizes, count, flags, stream);
}

void cuMemDiscardAndPrefetchBatchAsync(CUdeviceptr* addresses, std::size_t* sizes, std::size_t count,
                                       CUmemLocation* locations, std::size_t* location_starts,
                                       std::size_t location_count, unsigned long long flags, CUstream stream) {
  api::cuMemPrefetchBatchAsync(addresses, sizes, count, locations, location_starts, location_count, flags, stream);
}
#endif

}  // namespace cuvet::simulator::api
