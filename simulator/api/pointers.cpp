// Pointer attributes.
#include "simulator/context.h"
#include "simulator/memory.h"

namespace cuvet::simulator::api {
namespace {

template <class T>
void store(void* target, T value) {
  required(static_cast<T*>(target)) = value;
}

// With no block, stores the attribute's null value.
void store_attribute(void* target, CUpointer_attribute attribute, CUdeviceptr address, const Block* found) {
  const Block none;
  const Block& block = found != nullptr ? *found : none;
  const bool known = found != nullptr;
  const unsigned memory_type = block.is_host_memory() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return store(target, handle_of(block.context));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return store<unsigned>(target, known ? memory_type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return store<CUdeviceptr>(target, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return store<CUdeviceptr>(target, block.storage ? 0 : address);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return store<unsigned>(target, block.sync_memops);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return store<unsigned long long>(target, block.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return store<unsigned>(target, block.is_managed());
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return store<int>(target, known ? block.device->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return store(target, block.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return store(target, block.size);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return store(target, block.pool);
    // These are documented as booleans of no stated width, and one byte fits them all.
    case CU_POINTER_ATTRIBUTE_MAPPED: return store(target, known);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return store(target, known && block.kind == BlockKind::kDevice);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: {
      const bool usable = known && block.is_accessible_from(current_context());
      return store<unsigned>(
          target, usable ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE);
    }
    default: fail(CUDA_ERROR_NOT_SUPPORTED, "The simulated driver does not have pointer attribute %d", attribute);
  }
}

Block* live_block(CUdeviceptr address) {
  Block* block = find_block(address);
  return block != nullptr && block->live ? block : nullptr;
}

}  // namespace

void cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const Block* block = live_block(address);
  require(block != nullptr && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || !block->storage));
  store_attribute(value, attribute, address, block);
}

void cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values, CUdeviceptr address) {
  require(count > 0 && attributes != nullptr && values != nullptr);
  for (unsigned index = 0; index < count; ++index)
    store_attribute(values[index], attributes[index], address, live_block(address));
}

void cuPointerSetAttribute(const void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  require(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
  const bool enabled = required(static_cast<const unsigned*>(value)) != 0;
  required(live_block(address)).sync_memops = enabled;
  if (Context* context = top_context(); enabled && context != nullptr && context->is_active())
    wait_for({context->legacy_stream.lane->tail()}, *context);
}

}  // namespace cuvet::simulator::api
