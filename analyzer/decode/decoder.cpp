#include "analyzer/decode/decoder.h"

#include <cuda.h>

#include <unordered_map>
#include <utility>

#include "analyzer/decode/parts.h"

namespace cuvet::decode {
namespace {

using trace::CallClass;
using trace::Role;
using trace::Variant;

std::optional<Handle> context_instead_of_stream(const trace::Call& call) {
  return call.has(Role::kFrom) ? std::optional(handle_of(call, Role::kFrom)) : std::nullopt;
}

Operation decode_wait(const trace::Call& call, uint64_t stream) {
  const bool is_query = call.function->call_class == CallClass::kQuery;
  if (stream != 0) return Synchronize{{Kind::kStream, stream}, is_query};
  return Synchronize{call.has(Role::kTarget) ? handle_of(call, Role::kTarget) : Handle{Kind::kContext}, is_query};
}

Operation decode_primary_context(const trace::Call& call) {
  const auto device = static_cast<int>(call.number(Role::kDevice));
  switch (call.function->variant) {
    case Variant::kRetain: return PrimaryContext{PrimaryContext::Change::kRetain, device, call.number(Role::kTarget)};
    case Variant::kReset: return PrimaryContext{PrimaryContext::Change::kReset, device, 0, true};
    default:
      return PrimaryContext{PrimaryContext::Change::kRelease, device, 0,
                            call.remark(trace::RemarkKind::kContextEnded) == 1};
  }
}

Operation decode_set_flags(const trace::Call& call) {
  // SYNC_MEMOPS is the only attribute of a pointer that can be set.
  if (call.has(Role::kAddress))
    return SyncMemoryOperations{call.number(Role::kValue) != 0, call.number(Role::kAddress)};
  return SyncMemoryOperations{(call.number(Role::kFlags) & CU_CTX_SYNC_MEMOPS) != 0, 0,
                              call.has(Role::kDevice) ? static_cast<int>(call.number(Role::kDevice)) : kNoDevice};
}

Operation decode_simple(const trace::Call& call, Action& action) {
  const bool is_external = (call.number(Role::kFlags) & 1) != 0;
  switch (call.function->call_class) {
    case CallClass::kRetain: return Retain{handle_of(call, Role::kTarget)};
    case CallClass::kDestroy: return Destroy{handle_of(call, Role::kTarget)};
    case CallClass::kAllocate: return decode_allocate(call);
    case CallClass::kFree: return decode_free(call);
    case CallClass::kRuntimeRelease:
      return call.function->variant == Variant::kNone ? Destroy{handle_of(call, Role::kTarget)} : decode_free(call);
    case CallClass::kCopy: return decode_copy(call, action.handles);
    case CallClass::kMemset: return decode_memset(call);
    case CallClass::kAdvise: return decode_advice(call);
    case CallClass::kHostFunction: return HostFunction{call.remark(trace::RemarkKind::kCallbackToken).value_or(0)};
    case CallClass::kCallback: return HostFunctionStart{call.number(Role::kValue)};
    case CallClass::kHostAccess:
      return HostAccess{static_cast<HostAccess::Kind>(call.value(0).number), call.value(1).number, call.value(2).number,
                        call.value(3).number};
    case CallClass::kRecordEvent:
      return RecordEvent{call.number(Role::kTarget), context_instead_of_stream(call), is_external};
    case CallClass::kWaitEvent:
      return WaitEvent{call.number(Role::kTarget), context_instead_of_stream(call), is_external};
    case CallClass::kQuery:
    case CallClass::kSynchronize: return decode_wait(call, action.stream);
    case CallClass::kWaitUnseen:
    case CallClass::kSignal:
      // A refused call orders nothing, and its address may be the reason.
      if (call.failed() && call.has(Role::kAddress)) return decode_advice(call);
      return call.function->call_class == CallClass::kSignal ? Operation(Marker{true})
                                                             : WaitUnseen{call.function->variant == Variant::kBatch};
    case CallClass::kSetContext: return SetContext{};
    case CallClass::kPrimaryContext: return decode_primary_context(call);
    case CallClass::kPeerAccess: return PeerAccess{call.number(Role::kTarget), call.function->variant == Variant::kAdd};
    case CallClass::kSetAccess: return decode_set_access(call);
    case CallClass::kSetPool: return decode_set_pool(call);
    case CallClass::kSetFlags: return decode_set_flags(call);
    case CallClass::kImplicitWait: return ImplicitWait{};
    case CallClass::kStreamWork: return Marker{.touches_unknown_memory = call.has(Role::kWrites)};
    default: return decode_graph_call(call, action);
  }
}

}  // namespace

std::optional<Kind> kind_of_type(std::string_view type) {
  static const std::unordered_map<std::string_view, Kind> kKinds = {
      {"CUcontext", Kind::kContext},
      {"CUgreenCtx", Kind::kGreenContext},
      {"CUstream", Kind::kStream},
      {"cudaStream_t", Kind::kStream},
      {"CUevent", Kind::kEvent},
      {"cudaEvent_t", Kind::kEvent},
      {"CUmodule", Kind::kModule},
      {"CUlibrary", Kind::kLibrary},
      {"CUfunction", Kind::kFunction},
      {"CUkernel", Kind::kFunction},
      {"CUlinkState", Kind::kLinkState},
      {"CUarray", Kind::kArray},
      {"cudaArray_t", Kind::kArray},
      {"CUmipmappedArray", Kind::kMipmappedArray},
      {"cudaMipmappedArray_t", Kind::kMipmappedArray},
      {"CUtexObject", Kind::kTexture},
      {"cudaTextureObject_t", Kind::kTexture},
      {"CUsurfObject", Kind::kSurface},
      {"cudaSurfaceObject_t", Kind::kSurface},
      {"CUtexref", Kind::kTextureReference},
      {"CUmemoryPool", Kind::kPool},
      {"cudaMemPool_t", Kind::kPool},
      {"CUmemGenericAllocationHandle", Kind::kPhysicalMemory},
      {"CUexternalMemory", Kind::kExternalMemory},
      {"CUexternalSemaphore", Kind::kExternalSemaphore},
      {"CUgraph", Kind::kGraph},
      {"cudaGraph_t", Kind::kGraph},
      {"CUgraphExec", Kind::kGraphExec},
      {"cudaGraphExec_t", Kind::kGraphExec},
      {"CUgraphicsResource", Kind::kGraphicsResource},
      {"nvrtcProgram", Kind::kProgram},
      {"nvJitLinkHandle", Kind::kJitLink},
      {"cublasHandle_t", Kind::kBlasHandle},
      {"cublasLtHandle_t", Kind::kBlasLtHandle},
      {"cudnnHandle_t", Kind::kDnnHandle},
      {"cufftHandle", Kind::kFftPlan},
      {"curandGenerator_t", Kind::kRandomGenerator},
      {"cusolverDnHandle_t", Kind::kSolverHandle},
      {"cusparseHandle_t", Kind::kSparseHandle},
  };
  if (type.ends_with("[]")) type.remove_suffix(2);
  const auto found = kKinds.find(type);
  return found == kKinds.end() ? std::nullopt : std::optional(found->second);
}

const Decoder::Shape& Decoder::shape_of(const trace::Function& function) {
  if (function.id >= shapes_.size()) shapes_.resize(function.id + 1);
  Shape& shape = shapes_[function.id];
  if (std::exchange(shape.is_known, true)) return shape;
  if (const int first = function.field_named("gridDimX"); first + 7 <= std::ssize(function.fields))
    shape.grid_field = first;
  const bool destroys = function.call_class == CallClass::kDestroy || function.call_class == CallClass::kRuntimeRelease;
  for (int index = 0; index < static_cast<int>(function.fields.size()); ++index) {
    const trace::Field& field = function.fields[static_cast<size_t>(index)];
    const auto kind = field.is_output ? std::nullopt : kind_of_type(field.type);
    if (kind == Kind::kStream && shape.stream_field == trace::kNoField && !destroys) {
      shape.stream_field = index;
    } else if (kind) {
      shape.handle_fields.emplace_back(index, *kind);
    }
  }
  return shape;
}

std::span<const Action> Decoder::decode(const trace::Call& call) {
  const trace::Function& function = *call.function;
  const Shape& shape = shape_of(function);
  actions_.resize(1);
  Action& action = actions_.front();
  action.handles.clear();
  action.stream = 0;
  if (!call.has_inputs) return action.operation = Other{}, actions_;

  for (const auto& [field, kind] : shape.handle_fields) {
    const trace::Value value = call.value(field);
    if (value.number != 0) action.handles.push_back({kind, value.number});
    if (value.size == 0) continue;
    for (const uint64_t each : trace::read_all<uint64_t>(call.bytes(value))) action.handles.push_back({kind, each});
  }
  const CallClass call_class = function.call_class;
  const bool has_stream = shape.stream_field != trace::kNoField;
  if (has_stream || call_class == CallClass::kCopy || call_class == CallClass::kMemset ||
      call_class == CallClass::kLaunch) {
    action.stream = named_stream(call.value(shape.stream_field).number, function);
  }

  if (call_class == CallClass::kLaunch) {
    decode_launch(call, shape.grid_field, actions_);
  } else if (call_class == CallClass::kCreate || call_class == CallClass::kBorrow) {
    decode_create(call, actions_);
  } else {
    action.operation = decode_simple(call, action);
    if (auto* transfer = std::get_if<Transfer>(&action.operation)) transfer->is_async = has_stream;
  }
  return actions_;
}

}  // namespace cuvet::decode
