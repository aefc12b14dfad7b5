// Contexts, their per-thread stack, primary contexts and peer access.
#include "simulator/capture.h"
#include "simulator/context.h"
#include "simulator/dispatch.h"

namespace cuvet::simulator::api {
namespace {

// A destroyed context can still be made current.
Context& known_context(CUcontext handle) {
  Context* context = table<Context>().slot(handle);
  if (context == nullptr) fail(CUDA_ERROR_INVALID_CONTEXT);
  return *context;
}

// For getters, which go on working after a sticky error.
Context& active_context(CUcontext handle) {
  Context& context = known_context(handle != nullptr ? handle : handle_of(top_context()));
  require(context.is_active(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return context;
}

void check_flags(unsigned flags) { require((flags & ~CU_CTX_FLAGS_MASK) == 0); }

}  // namespace

void cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  require(context != nullptr);
  *context = handle_of(&retain_primary(device_at(device)));
}

void cuDevicePrimaryCtxRelease_v2(CUdevice device) { release_primary(device_at(device)); }

void cuDevicePrimaryCtxReset_v2(CUdevice device) {
  Context& primary = *device_at(device).primary;
  deactivate(primary, CUDA_ERROR_INVALID_CONTEXT);
  primary.flags = 0;
}

void cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  check_flags(flags);
  device_at(device).primary->flags = flags;
}

void cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  const Context& primary = *device_at(device).primary;
  required(flags) = primary.flags;
  required(active) = primary.is_active() ? 1 : 0;
}

void cuCtxCreate_v2(CUcontext* handle, unsigned flags, CUdevice ordinal) {
  Device& device = device_at(ordinal);
  require(handle != nullptr);
  check_flags(flags);
  device.error.check();
  Context& context = table<Context>().create();
  context.device = &device;
  context.flags = flags;
  activate(context);
  this_thread().contexts.push_back(&context);
  *handle = handle_of(&context);
}

void cuCtxCreate_v3(CUcontext* handle, CUexecAffinityParam*, int affinity_count, unsigned flags, CUdevice device) {
  require(affinity_count == 0, CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
  api::cuCtxCreate_v2(handle, flags, device);
}

#if CUDA_VERSION >= 12050
void cuCtxCreate_v4(CUcontext* handle, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  require(parameters == nullptr || parameters->cigParams == nullptr, CUDA_ERROR_NOT_SUPPORTED);
  api::cuCtxCreate_v3(handle, nullptr, parameters != nullptr ? parameters->numExecAffinityParams : 0, flags, device);
}

void cuCtxRecordEvent(CUcontext context, CUevent event) { record_event(event_of(event), context_or_current(context)); }

void cuCtxWaitEvent(CUcontext context, CUevent event) { wait_event(context_or_current(context), event_of(event)); }
#endif

void cuCtxDestroy_v2(CUcontext handle) {
  require(handle != nullptr);
  Context& context = known_context(handle);
  require(context.is_active() && !context.is_primary() && context.green == nullptr, CUDA_ERROR_INVALID_CONTEXT);
  destroy_context(context);
}

void cuCtxPushCurrent_v2(CUcontext context) {
  require(context != nullptr);
  this_thread().contexts.push_back(&known_context(context));
}

void cuCtxPopCurrent_v2(CUcontext* context) {
  require(top_context() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  set_optional(context, handle_of(top_context()));
  this_thread().contexts.pop_back();
}

void cuCtxSetCurrent(CUcontext handle) {
  Context* context = handle != nullptr ? &known_context(handle) : nullptr;
  auto& stack = this_thread().contexts;
  if (!stack.empty()) stack.pop_back();
  if (context != nullptr) stack.push_back(context);
}

void cuCtxGetCurrent(CUcontext* context) {
  require(!this_thread().in_host_function, CUDA_ERROR_NOT_PERMITTED);
  required(context) = handle_of(top_context());
}

// It answers for a destroyed context too.
void cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) {
  const Context* context = handle != nullptr ? &known_context(handle) : top_context();
  if (context == nullptr) fail_for_lack_of_context();
  required(device) = context->device->ordinal;
}

void cuCtxGetDevice(CUdevice* device) { api::cuCtxGetDevice_v2(device, nullptr); }

void cuCtxGetId(CUcontext context, unsigned long long* id) { required(id) = active_context(context).id; }

void cuCtxGetApiVersion(CUcontext context, unsigned* version) {
  active_context(context);
  required(version) = 3020;
}

void cuCtxGetFlags(unsigned* flags) { required(flags) = current_context().flags; }

void cuCtxSetFlags(unsigned flags) {
  check_flags(flags);
  current_context().flags = flags;
}

void cuCtxSynchronize_v2(CUcontext handle) {
  Context& context = context_or_current(handle);
  refuse_while_capturing(context);
  synchronize(context);
}

void cuCtxSynchronize() { api::cuCtxSynchronize_v2(nullptr); }

void cuCtxSetLimit(CUlimit limit, std::size_t value) {
  require(static_cast<unsigned>(limit) < CU_LIMIT_MAX);
  current_context().limits[limit] = value;
  synchronize(current_context());
}

void cuCtxGetLimit(std::size_t* value, CUlimit limit) {
  require(static_cast<unsigned>(limit) < CU_LIMIT_MAX);
  required(value) = current_context().limits[limit];
}

void cuCtxGetCacheConfig(CUfunc_cache* config) { required(config) = current_context().cache_config; }

void cuCtxSetCacheConfig(CUfunc_cache config) { current_context().cache_config = config; }

void cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  current_context();
  set_optional(least, 0);
  set_optional(greatest, kGreatestStreamPriority);
}

void cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  Context& context = current_context().home();
  const Context& peer = context_of(handle).home();
  require(flags == 0);
  require(peer.device != context.device, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  require(!context.has_peer(peer), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  context.peer_ids.push_back(peer.id);
}

void cuCtxDisablePeerAccess(CUcontext peer) {
  require(std::erase(current_context().home().peer_ids, context_of(peer).home().id) > 0,
          CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}

}  // namespace cuvet::simulator::api
