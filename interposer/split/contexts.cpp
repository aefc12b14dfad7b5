#include "interposer/split/contexts.h"

#include <array>
#include <map>
#include <set>
#include <utility>

#include "interposer/split/blocks.h"
#include "interposer/split/callers.h"
#include "interposer/split/parts.h"

namespace cuvet::split {
namespace {

struct Primary {
  CUcontext context = nullptr;  // null while it is not active
  unsigned flags = 0;
  int retains = 0;
  CUcontext ended = nullptr;  // its last context, which threads may still have as their current one
  CUcontext next = nullptr;   // made ahead of the next retain
};

struct Contexts {
  std::map<CUcontext, int> parts;
  std::set<std::pair<CUcontext, CUcontext>> peers;
  std::array<Primary, kMaxParts> primaries;  // of device 0, only the handle is kept here
  std::mutex changing;                       // held while a primary context starts or ends
};

// The driver keeps the primary context of device 0, and answers for a number that names no device.
bool is_left_to_driver(CUdevice device) { return device == 0 || !is_part(device); }

// Fails before cuInit, after a fork and at exit, as every call does then.
CUresult driver_status() {
  int count = 0;
  return REAL(cuDeviceGetCount)(&count);
}

Primary primary_of(CUdevice device) {
  const std::lock_guard lock(tables_mutex());
  return lasting<Contexts>().primaries[device];
}

void store(CUdevice device, const Primary& primary) {
  const std::lock_guard lock(tables_mutex());
  lasting<Contexts>().primaries[device] = primary;
}

void forget_context(CUcontext context) {
  if (context == nullptr) return;
  forget_blocks_of(context);
  const std::lock_guard lock(tables_mutex());
  auto& contexts = lasting<Contexts>();
  contexts.parts.erase(context);
  std::erase_if(contexts.peers, [&](const auto& pair) { return pair.first == context || pair.second == context; });
}

// Destroying a context takes it off the thread's stack, which the end of a primary context does not. So the context is
// first put there once more.
void end(Primary& primary) {
  if (primary.context == nullptr) return;
  REAL(cuCtxPushCurrent_v2)(primary.context);
  REAL(cuCtxDestroy_v2)(primary.context);
  forget_context(primary.context);
  primary.ended = std::exchange(primary.context, nullptr);
}

CUresult create(CUdevice device, unsigned flags, CUcontext& context) {
  const CUresult result = note_context(REAL(cuCtxCreate_v2)(&context, flags, 0), &context, device);
  if (result == CUDA_SUCCESS) REAL(cuCtxPopCurrent_v2)(nullptr);
  return result;
}

// A real primary context keeps its handle when it ends, and works again after a retain. Here the handle dangles, and
// the next context of any part may get it. So before one is made, a thread that still has it gets its successor.
void replace_ended_current() {
  CUcontext current = current_context();
  for (CUdevice device = 1; current != nullptr && device < kMaxParts; ++device) {
    Primary primary = primary_of(device);
    if (primary.ended != current || part_of(current) != 0) continue;
    if (primary.context == nullptr && primary.next == nullptr &&
        create(device, primary.flags, primary.next) != CUDA_SUCCESS)
      return;
    REAL(cuCtxSetCurrent)(primary.context != nullptr ? primary.context : primary.next);
    return store(device, primary);
  }
}

template <class Change>
CUresult change_primary(CUdevice device, Change change) {
  if (const CUresult status = driver_status(); status != CUDA_SUCCESS) return status;
  const std::lock_guard lock(lasting<Contexts>().changing);
  Primary primary = primary_of(device);
  const CUresult result = change(primary);
  store(device, primary);
  return result;
}

CUresult after_real_end(CUresult result) {
  if (result == CUDA_SUCCESS && active_primary(0) == nullptr) forget_context(primary_of(0).context);
  return result;
}

CUresult release(CUdevice device, CUresult (*real)(CUdevice)) {
  if (is_left_to_driver(device)) return after_real_end(real(device));
  return change_primary(device, [](Primary& primary) {
    if (primary.retains == 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (--primary.retains == 0) end(primary);
    return CUDA_SUCCESS;
  });
}

CUresult reset(CUdevice device, CUresult (*real)(CUdevice)) {
  if (is_left_to_driver(device)) return after_real_end(real(device));
  return change_primary(device, [](Primary& primary) {
    end(primary);
    primary.flags = 0;
    return CUDA_SUCCESS;
  });
}

CUresult set_flags(CUdevice device, unsigned flags, CUresult (*real)(CUdevice, unsigned)) {
  if (is_left_to_driver(device)) return real(device, flags);
  return change_primary(device, [&](Primary& primary) {
    if ((flags & ~CU_CTX_FLAGS_MASK) != 0) return CUDA_ERROR_INVALID_VALUE;
    primary.flags = flags;
    if (primary.context == nullptr || REAL(cuCtxSetFlags) == nullptr) return CUDA_SUCCESS;
    REAL(cuCtxPushCurrent_v2)(primary.context);
    const CUresult result = REAL(cuCtxSetFlags)(flags);
    REAL(cuCtxPopCurrent_v2)(nullptr);
    return result;
  });
}

}  // namespace

CUresult note_context(CUresult result, const CUcontext* context, CUdevice device) {
  const std::lock_guard lock(tables_mutex());
  if (result != CUDA_SUCCESS) return result;
  lasting<Contexts>().parts[*context] = device;
  for (Primary& primary : lasting<Contexts>().primaries) {
    if (primary.ended == *context) primary.ended = nullptr;
  }
  return result;
}

int part_of(CUcontext context) {
  const std::lock_guard lock(tables_mutex());
  const auto& parts = lasting<Contexts>().parts;
  const auto found = parts.find(context);
  return found != parts.end() ? found->second : 0;
}

int part_of(CUstream stream) {
  CUcontext context = nullptr;
  return REAL(cuStreamGetCtx)(stream, &context) == CUDA_SUCCESS ? part_of(context) : 0;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  return REAL(cuCtxGetCurrent)(&context) == CUDA_SUCCESS ? context : nullptr;
}

CUcontext active_primary(CUdevice device) {
  unsigned flags = 0;
  int is_active = 0;
  return primary_state(device, &flags, &is_active) == CUDA_SUCCESS && is_active != 0 ? primary_of(device).context
                                                                                     : nullptr;
}

CUresult current_part(CUdevice* device) {
  const CUresult result = REAL(cuCtxGetDevice)(device);
  if (result == CUDA_SUCCESS) *device = part_of(current_context());
  return result;
}

CUresult primary_state(CUdevice device, unsigned* flags, int* is_active) {
  const CUresult result = REAL(cuDevicePrimaryCtxGetState)(real_device(device), flags, is_active);
  if (result != CUDA_SUCCESS || device == 0) return result;
  const Primary primary = primary_of(device);
  if (flags != nullptr) *flags = primary.flags;
  if (is_active != nullptr) *is_active = primary.context != nullptr ? 1 : 0;
  return CUDA_SUCCESS;
}

namespace api {

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (is_left_to_driver(device) || context == nullptr) {
    const CUresult result = REAL(cuDevicePrimaryCtxRetain)(context, real_device(device));
    if (result == CUDA_SUCCESS && context != nullptr) store(0, {*context});
    return result;
  }
  {
    const std::lock_guard lock(lasting<Contexts>().changing);
    replace_ended_current();
  }
  return change_primary(device, [&](Primary& primary) {
    if (primary.context == nullptr) {
      const CUresult result = primary.next != nullptr ? CUDA_SUCCESS : create(device, primary.flags, primary.next);
      if (result != CUDA_SUCCESS) return result;
      primary.context = std::exchange(primary.next, nullptr);
    }
    ++primary.retains;
    *context = primary.context;
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return release(device, REAL(cuDevicePrimaryCtxRelease)); }
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) { return release(device, REAL(cuDevicePrimaryCtxRelease_v2)); }
CUresult cuDevicePrimaryCtxReset(CUdevice device) { return reset(device, REAL(cuDevicePrimaryCtxReset)); }
CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) { return reset(device, REAL(cuDevicePrimaryCtxReset_v2)); }

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return set_flags(device, flags, REAL(cuDevicePrimaryCtxSetFlags));
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  return set_flags(device, flags, REAL(cuDevicePrimaryCtxSetFlags_v2));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  return primary_state(device, flags, is_active);
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  const int part = part_of(context);
  if (part != 0 && context == primary_of(part).context) return CUDA_ERROR_INVALID_CONTEXT;
  const CUresult result = REAL(cuCtxDestroy_v2)(context);
  if (result == CUDA_SUCCESS) forget_context(context);
  return result;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return view() == View::kParts ? current_part(device) : REAL(cuCtxGetDevice)(device);
}

#if CUDA_VERSION >= 13000
CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  const CUresult result = REAL(cuCtxGetDevice_v2)(device, context);
  if (result == CUDA_SUCCESS && view() == View::kParts)
    *device = part_of(context != nullptr ? context : current_context());
  return result;
}
#endif

#if CUDA_VERSION >= 12080
CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) {
  const CUresult result = REAL(cuStreamGetDevice)(stream, device);
  if (result == CUDA_SUCCESS && view() == View::kParts) *device = part_of(stream);
  return result;
}
#endif

// A green context is cut from the real primary context, so it could only pretend to be on another part.
CUresult cuGreenCtxCreate(CUgreenCtx* context, CUdevResourceDesc resources, CUdevice device, unsigned flags) {
  return is_left_to_driver(device) ? REAL(cuGreenCtxCreate)(context, resources, device, flags)
                                   : CUDA_ERROR_NOT_SUPPORTED;
}

// The contexts of one GPU can always reach each other's memory, so there is only a record to keep.
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  CUcontext own = current_context();
  if (own == nullptr || peer == nullptr || flags != 0 || part_of(own) == part_of(peer))
    return REAL(cuCtxEnablePeerAccess)(peer, flags);
  const std::lock_guard lock(tables_mutex());
  return lasting<Contexts>().peers.emplace(own, peer).second ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  CUcontext own = current_context();
  if (own == nullptr || peer == nullptr || part_of(own) == part_of(peer)) return REAL(cuCtxDisablePeerAccess)(peer);
  const std::lock_guard lock(tables_mutex());
  return lasting<Contexts>().peers.erase({own, peer}) != 0 ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

}  // namespace api
}  // namespace cuvet::split
