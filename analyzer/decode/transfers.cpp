// Every form of copy and memset, as ranges.
#include <cuda.h>

#include "analyzer/decode/parts.h"

namespace cuvet::decode {
namespace {

using trace::read_all;
using trace::read_as;
using trace::Role;
using Form = Transfer::Form;

// One end of a 2D or 3D copy.
struct Side {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  size_t x, y, pitch, z = 0, height = 0;
};

void add_side(const Side& side, Range shape, Access access, Transfer& transfer, std::vector<Handle>& handles) {
  if (side.type == CU_MEMORYTYPE_ARRAY) return handles.push_back({Kind::kArray, word(side.array)});
  shape.access = access;
  shape.is_device_side = side.type == CU_MEMORYTYPE_DEVICE;
  shape.pitch = side.pitch != 0 ? side.pitch : shape.width;
  shape.layer_pitch = shape.pitch * (side.height != 0 ? side.height : shape.rows);
  shape.address = (side.type == CU_MEMORYTYPE_HOST ? word(side.host) : side.device) + side.z * shape.layer_pitch +
                  side.y * shape.pitch + side.x;
  transfer.ranges.push_back(shape);
}

// The three structs share their members' names.
template <class Copy>
Transfer decode_struct(trace::Bytes bytes, std::vector<Handle>& handles) {
  const auto c = read_as<Copy>(bytes);
  Side from{c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray, c.srcXInBytes, c.srcY, c.srcPitch};
  Side to{c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray, c.dstXInBytes, c.dstY, c.dstPitch};
  Range shape{.width = c.WidthInBytes, .rows = c.Height};
  if constexpr (requires { c.Depth; }) {
    shape.layers = c.Depth;
    from.z = c.srcZ, from.height = c.srcHeight;
    to.z = c.dstZ, to.height = c.dstHeight;
  }
  if constexpr (requires { c.srcContext; }) {
    for (CUcontext context : {c.dstContext, c.srcContext}) {
      if (context != nullptr) handles.push_back({Kind::kContext, word(context)});
    }
  }
  Transfer transfer{Form::kCopy};
  add_side(to, shape, Access::kWrite, transfer, handles);
  add_side(from, shape, Access::kRead, transfer, handles);
  return transfer;
}

#if CUDA_VERSION >= 12080
Transfer::Reading reading_of(CUmemcpySrcAccessOrder order) {
  return order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL ? Transfer::Reading::kDuringCall
         : order == CU_MEMCPY_SRC_ACCESS_ORDER_ANY           ? Transfer::Reading::kAtAnyTime
                                                             : Transfer::Reading::kInStreamOrder;
}
#endif

Transfer decode_batch_3d([[maybe_unused]] trace::Bytes bytes, [[maybe_unused]] std::vector<Handle>& handles) {
  Transfer transfer{Form::kCopy};
#if CUDA_VERSION >= 12080
  for (uint32_t index = 0; const auto& copy : read_all<CUDA_MEMCPY3D_BATCH_OP>(bytes)) {
    // With an array at one end, lengths count its elements. Counting bytes then covers at least the start.
    const bool has_array =
        copy.src.type == CU_MEMCPY_OPERAND_TYPE_ARRAY || copy.dst.type == CU_MEMCPY_OPERAND_TYPE_ARRAY;
    const Range shape{.width = copy.extent.width,
                      .rows = has_array ? 1 : copy.extent.height,
                      .layers = has_array ? 1 : copy.extent.depth};
    for (const CUmemcpy3DOperand* end : {&copy.dst, &copy.src}) {
      const auto type = end->type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED;
      const Side side{
          type, nullptr, end->op.ptr.ptr, end->op.array.array, 0, 0, end->op.ptr.rowLength, 0, end->op.ptr.layerHeight};
      add_side(side, shape, end == &copy.dst ? Access::kWrite : Access::kRead, transfer, handles);
    }
    transfer.batch.resize(transfer.ranges.size(), {index++, reading_of(copy.srcAccessOrder)});
  }
#endif
  return transfer;
}

void add_batch(const trace::Call& call, Role role, Access access, size_t index, Transfer& transfer) {
  transfer.ranges.push_back(
      {read_as<uint64_t>(call.bytes(role), index), read_as<uint64_t>(call.bytes(Role::kSize), index), access});
}

Transfer decode_batch(const trace::Call& call) {
  Transfer transfer{Form::kCopy};
  auto reading = Transfer::Reading::kInStreamOrder;
  [[maybe_unused]] const auto starts = read_all<uint64_t>(bytes_named(call, "attrsIdxs"));
  [[maybe_unused]] size_t next = 0;
  for (uint32_t i = 0; i < call.bytes(Role::kSize).size() / sizeof(uint64_t); ++i) {
#if CUDA_VERSION >= 12080
    if (next < starts.size() && starts[next] <= i)
      reading = reading_of(read_as<CUmemcpyAttributes>(bytes_named(call, "attrs"), next++).srcAccessOrder);
#endif
    add_batch(call, Role::kWrites, Access::kWrite, i, transfer);
    add_batch(call, Role::kReads, Access::kRead, i, transfer);
    transfer.batch.resize(transfer.ranges.size(), {i, reading});
  }
  return transfer;
}

void add_linear(const trace::Call& call, Role role, Access access, Transfer& transfer) {
  if (!call.has(role)) return;
  // cuMemcpy's plain `dst` and `src` may be host memory.
  const bool is_device =
      call.function->fields[static_cast<size_t>(call.function->field_of(role))].name.ends_with("Device");
  transfer.ranges.push_back({call.number(role), call.number(Role::kSize), access, is_device});
}

}  // namespace

Transfer decode_copy_3d(trace::Bytes parameters, std::vector<Handle>& handles) {
  return decode_struct<CUDA_MEMCPY3D>(parameters, handles);
}

Transfer decode_copy(const trace::Call& call, std::vector<Handle>& handles) {
  const std::string_view type = type_of(call, Role::kParameters);
  const trace::Bytes parameters = call.bytes(Role::kParameters);
  Transfer transfer{Form::kCopy};
  if (type == "CUDA_MEMCPY2D") {
    transfer = decode_struct<CUDA_MEMCPY2D>(parameters, handles);
  } else if (type == "CUDA_MEMCPY3D") {
    transfer = decode_copy_3d(parameters, handles);
  } else if (type == "CUDA_MEMCPY3D_PEER") {
    transfer = decode_struct<CUDA_MEMCPY3D_PEER>(parameters, handles);
  } else if (type == "CUDA_MEMCPY3D_BATCH_OP[]") {
    transfer = decode_batch_3d(parameters, handles);
  } else if (call.function->variant == trace::Variant::kBatch) {
    transfer = decode_batch(call);
  } else {
    add_linear(call, Role::kWrites, Access::kWrite, transfer);
    add_linear(call, Role::kReads, Access::kRead, transfer);
  }
  if (call.function->variant == trace::Variant::kPeer) transfer.form = Form::kPeerCopy;
  return transfer;
}

Transfer decode_memset(const trace::Call& call) {
  const std::string_view element = type_of(call, Role::kValue);
  const uint64_t element_size = element == "unsigned char" ? 1 : element == "unsigned short" ? 2 : 4;
  const uint64_t rows = call.has(Role::kHeight) ? call.number(Role::kHeight) : 1;
  const uint64_t count = std::min(call.number(Role::kWidth), UINT64_MAX / element_size);
  return {Form::kMemset,
          {{call.number(Role::kWrites), count * element_size, Access::kWrite, true, rows, call.number(Role::kPitch)}}};
}

Transfer decode_advice(const trace::Call& call) {
  Transfer transfer{Form::kAdvice};
  if (call.function->variant != trace::Variant::kBatch) {
    transfer.ranges.push_back({call.number(Role::kAddress), std::max<uint64_t>(call.number(Role::kSize), 1)});
  }
  for (size_t i = 0; i < call.bytes(Role::kSize).size() / sizeof(uint64_t); ++i) {
    add_batch(call, Role::kAddress, Access::kNone, i, transfer);
  }
  return transfer;
}

}  // namespace cuvet::decode
