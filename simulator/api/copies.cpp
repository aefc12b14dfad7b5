// Every form of copy, each expressed as a three-dimensional one.
#include <bit>

#include "simulator/array.h"
#include "simulator/capture.h"
#include "simulator/context.h"
#include "simulator/work.h"

namespace cuvet::simulator::api {
namespace {

// One end of a copy.
struct End {
  CUmemorytype type;
  const void* host = nullptr;
  CUdeviceptr device = 0;
  CUarray array = nullptr;
  std::size_t x = 0, y = 0, z = 0, pitch = 0, height = 0;
};

End host(const void* address) { return {.type = CU_MEMORYTYPE_HOST, .host = address}; }
End device(CUdeviceptr address) { return {.type = CU_MEMORYTYPE_DEVICE, .device = address}; }
End unified(CUdeviceptr address) { return {.type = CU_MEMORYTYPE_UNIFIED, .device = address}; }
End array(CUarray handle, std::size_t offset) { return {.type = CU_MEMORYTYPE_ARRAY, .array = handle, .x = offset}; }

End peer(CUdeviceptr address, CUcontext context) {
  context_or_current(context);
  return device(address);
}

Copy box(const End& to, const End& from, std::size_t width, std::size_t height, std::size_t depth) {
  return {.srcXInBytes = from.x,
          .srcY = from.y,
          .srcZ = from.z,
          .srcMemoryType = from.type,
          .srcHost = from.host,
          .srcDevice = from.device,
          .srcArray = from.array,
          .srcPitch = from.pitch,
          .srcHeight = from.height,
          .dstXInBytes = to.x,
          .dstY = to.y,
          .dstZ = to.z,
          .dstMemoryType = to.type,
          .dstHost = const_cast<void*>(to.host),
          .dstDevice = to.device,
          .dstArray = to.array,
          .dstPitch = to.pitch,
          .dstHeight = to.height,
          .WidthInBytes = width,
          .Height = height,
          .Depth = depth};
}

Copy linear(const End& to, const End& from, std::size_t size) { return box(to, from, size, 1, 1); }

Copy from_2d(const CUDA_MEMCPY2D& copy) {
  return box(
      {copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray, copy.dstXInBytes, copy.dstY, 0, copy.dstPitch},
      {copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray, copy.srcXInBytes, copy.srcY, 0, copy.srcPitch},
      copy.WidthInBytes, copy.Height, 1);
}

// The two structs differ only in that one has contexts in the other's reserved fields.
Copy from_peer(const CUDA_MEMCPY3D_PEER& peer_copy) {
  context_or_current(peer_copy.srcContext);
  context_or_current(peer_copy.dstContext);
  auto copy = std::bit_cast<Copy>(peer_copy);
  copy.reserved0 = copy.reserved1 = nullptr;
  return copy;
}

void copy_now(const Copy& copy) { copy_on(default_stream(), copy, Blocking::kSynchronous); }
void copy_async(const Copy& copy, CUstream stream) { copy_on(stream_of(stream), copy, Blocking::kAsynchronous); }

#if CUDA_VERSION >= 12080
End from_operand(const CUmemcpy3DOperand& operand, std::size_t element_size) {
  if (operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
    const auto& [handle, offset] = operand.op.array;
    return {.type = CU_MEMORYTYPE_ARRAY, .array = handle, .x = offset.x * element_size, .y = offset.y, .z = offset.z};
  }
  require(operand.type == CU_MEMCPY_OPERAND_TYPE_POINTER);
  const auto& pointer = operand.op.ptr;
  return {.type = CU_MEMORYTYPE_UNIFIED,
          .device = pointer.ptr,
          .pitch = pointer.rowLength * element_size,
          .height = pointer.layerHeight};
}

// Extents count the elements of the array if there is one, and else bytes.
Copy from_batch(const CUDA_MEMCPY3D_BATCH_OP& operation) {
  std::size_t element_size = 1;
  for (const CUmemcpy3DOperand& operand : {operation.src, operation.dst}) {
    if (operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) element_size = lookup<Array>(operand.op.array.array).element_size;
  }
  return box(from_operand(operation.dst, element_size), from_operand(operation.src, element_size),
             operation.extent.width * element_size, operation.extent.height, operation.extent.depth);
}

// Copies nothing unless every copy is valid.
void copy_batch(const std::vector<Copy>& copies, const std::vector<CUmemcpySrcAccessOrder>& orders,
                std::size_t* failed_index, CUstream handle) {
  Stream& stream = stream_of(handle);
  set_optional(failed_index, SIZE_MAX);
  require(!copies.empty() && !stream.is_legacy());
  refuse_while_capturing(stream);
  for (std::size_t index = 0; index < copies.size(); ++index) {
    set_optional(failed_index, index);
    check(copies[index], false);
  }
  set_optional(failed_index, SIZE_MAX);
  bool waits = false;
  for (std::size_t index = 0; index < copies.size(); ++index) {
    // A pageable source is read during the call and any other in stream order. The other order takes a wait.
    waits |= orders[index] == (has_pageable_source(copies[index]) ? CU_MEMCPY_SRC_ACCESS_ORDER_STREAM
                                                                  : CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL);
    copy_async(copies[index], handle);
  }
  if (waits) wait_for(unfinished_work(stream_of(handle)), *stream_of(handle).context);
}
#endif

}  // namespace

void cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  copy_now(linear(unified(to), unified(from), size));
}

void cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
  copy_async(linear(unified(to), unified(from), size), stream);
}

void cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, std::size_t size) {
  copy_now(linear(device(to), host(from), size));
}

void cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, std::size_t size, CUstream stream) {
  copy_async(linear(device(to), host(from), size), stream);
}

void cuMemcpyDtoH_v2(void* to, CUdeviceptr from, std::size_t size) { copy_now(linear(host(to), device(from), size)); }

void cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, std::size_t size, CUstream stream) {
  copy_async(linear(host(to), device(from), size), stream);
}

void cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  copy_now(linear(device(to), device(from), size));
}

void cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
  copy_async(linear(device(to), device(from), size), stream);
}

void cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, std::size_t size) {
  copy_now(linear(peer(to, to_context), peer(from, from_context), size));
}

void cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, std::size_t size,
                       CUstream stream) {
  copy_async(linear(peer(to, to_context), peer(from, from_context), size), stream);
}

void cuMemcpyHtoA_v2(CUarray to, std::size_t offset, const void* from, std::size_t size) {
  copy_now(linear(array(to, offset), host(from), size));
}

void cuMemcpyHtoAAsync_v2(CUarray to, std::size_t offset, const void* from, std::size_t size, CUstream stream) {
  copy_async(linear(array(to, offset), host(from), size), stream);
}

void cuMemcpyAtoH_v2(void* to, CUarray from, std::size_t offset, std::size_t size) {
  copy_now(linear(host(to), array(from, offset), size));
}

void cuMemcpyAtoHAsync_v2(void* to, CUarray from, std::size_t offset, std::size_t size, CUstream stream) {
  copy_async(linear(host(to), array(from, offset), size), stream);
}

void cuMemcpyDtoA_v2(CUarray to, std::size_t offset, CUdeviceptr from, std::size_t size) {
  copy_now(linear(array(to, offset), device(from), size));
}

void cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, std::size_t offset, std::size_t size) {
  copy_now(linear(device(to), array(from, offset), size));
}

void cuMemcpyAtoA_v2(CUarray to, std::size_t to_offset, CUarray from, std::size_t from_offset, std::size_t size) {
  copy_now(linear(array(to, to_offset), array(from, from_offset), size));
}

void cuMemcpy2D_v2(const CUDA_MEMCPY2D* copy) { copy_now(from_2d(required(copy))); }

void cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D* copy) { copy_now(from_2d(required(copy))); }

void cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* copy, CUstream stream) { copy_async(from_2d(required(copy)), stream); }

void cuMemcpy3D_v2(const CUDA_MEMCPY3D* copy) { copy_now(required(copy)); }

void cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* copy, CUstream stream) { copy_async(required(copy), stream); }

void cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* copy) { copy_now(from_peer(required(copy))); }

void cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* copy, CUstream stream) {
  copy_async(from_peer(required(copy)), stream);
}

#if CUDA_VERSION >= 12080
void cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, std::size_t* sizes, std::size_t count,
                        CUmemcpyAttributes* attributes, std::size_t* attribute_starts, std::size_t attribute_count,
                        std::size_t* failed_index, CUstream stream) {
  require(to != nullptr && from != nullptr && sizes != nullptr);
  require(attributes != nullptr && attribute_count > 0 && attribute_count <= count && required(attribute_starts) == 0);
  std::vector<Copy> copies(count);
  std::vector<CUmemcpySrcAccessOrder> orders(count);
  for (std::size_t index = 0, attribute = 0; index < count; ++index) {
    if (attribute + 1 < attribute_count && attribute_starts[attribute + 1] == index) ++attribute;
    copies[index] = linear(unified(to[index]), unified(from[index]), sizes[index]);
    orders[index] = attributes[attribute].srcAccessOrder;
  }
  copy_batch(copies, orders, failed_index, stream);
}

void cuMemcpyBatchAsync_v2(CUdeviceptr* to, CUdeviceptr* from, std::size_t* sizes, std::size_t count,
                           CUmemcpyAttributes* attributes, std::size_t* attribute_starts, std::size_t attribute_count,
                           CUstream stream) {
  api::cuMemcpyBatchAsync(to, from, sizes, count, attributes, attribute_starts, attribute_count, nullptr, stream);
}

void cuMemcpy3DBatchAsync(std::size_t count, CUDA_MEMCPY3D_BATCH_OP* operations, std::size_t* failed_index,
                          unsigned long long flags, CUstream stream) {
  require(operations != nullptr && flags == 0);
  std::vector<Copy> copies(count);
  std::vector<CUmemcpySrcAccessOrder> orders(count);
  for (std::size_t index = 0; index < count; ++index) {
    copies[index] = from_batch(operations[index]);
    orders[index] = operations[index].srcAccessOrder;
  }
  copy_batch(copies, orders, failed_index, stream);
}

void cuMemcpy3DBatchAsync_v2(std::size_t count, CUDA_MEMCPY3D_BATCH_OP* operations, unsigned long long flags,
                             CUstream stream) {
  api::cuMemcpy3DBatchAsync(count, operations, nullptr, flags, stream);
}
#endif

}  // namespace cuvet::simulator::api
