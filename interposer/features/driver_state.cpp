#include "interposer/features/driver_state.h"

#include "interposer/features/assertions.h"
#include "interposer/features/gpu_timing.h"
#include "interposer/features/state.h"

namespace cuvet::interposer {
namespace {

using trace::CallClass;
using trace::RemarkKind;
using trace::Role;

constexpr size_t kMaxDriverLog = 16 << 10;

// The driver calls this on the thread of the failing call. A message that arrives while the recorder is busy is about
// one of the recorder's own questions, and is dropped.
void on_driver_log(void*, int, char* message, size_t length) {
  Thread* thread = this_thread;
  if (thread == nullptr || thread->busy || thread->in_call == nullptr || message == nullptr) return;
  if (thread->driver_log.size() + length > kMaxDriverLog) return;
  const KeepErrno keep;
  if (!thread->driver_log.empty()) thread->driver_log.push('\n');
  thread->driver_log.append(message, strnlen(message, length));
}

// The recorder fetches the log of a failed compile itself, since programs often throw it away.
void remark_compiler_log(Call& call) {
  const bool is_nvrtc = call.function.library == trace::Library::kNvrtc;
  const LoadedObject library = object_at(Lock(), reinterpret_cast<uintptr_t>(call.hook.real));
  const auto get_size =
      library.function<int(uint64_t, size_t*)>(is_nvrtc ? "nvrtcGetProgramLogSize" : "nvJitLinkGetErrorLogSize");
  const auto get_log = library.function<int(uint64_t, char*)>(is_nvrtc ? "nvrtcGetProgramLog" : "nvJitLinkGetErrorLog");
  const uint64_t handle = call.value(Role::kTarget);
  size_t size = 0;
  if (handle == 0 || get_size(handle, &size) != 0 || size > trace::kMaxTextSize) return;
  char* log = map_zeroed<char>(size + 1);
  if (log == nullptr) return;
  if (get_log(handle, log) == 0 && log[0] != 0) {
    call.thread.remark(RemarkKind::kCompilerLog, call.thread.string_id(log));
  }
  munmap(log, size + 1);
}

}  // namespace

uint64_t stream_of(Call& call) {
  CUlaunchConfig config{};
  if (call.type(Role::kParameters) == "CUlaunchConfig") {
    call.memory.read(call.argument(call.function.field(Role::kParameters)->argument), &config, sizeof config);
  }
  const uint8_t field = call.function.stream_field;
  const uint64_t stream = field == trace::kNoArgument ? reinterpret_cast<uint64_t>(config.hStream)
                                                      : call.scalar(call.function.fields[field]);
  return stream == 0 && call.function.per_thread ? reinterpret_cast<uint64_t>(CU_STREAM_PER_THREAD) : stream;
}

[[gnu::hot]] void DriverState::note_context(Call& call) {
  const Driver* driver = call.hook.driver;
  if (driver == nullptr) return;
  CUcontext context = nullptr;
  if (driver->get_current(&context) != CUDA_SUCCESS) context = nullptr;
  const uint32_t epoch = context_epoch_.load(std::memory_order_relaxed);
  if (call.thread.context != reinterpret_cast<uint64_t>(context) || call.thread.context_epoch != epoch) [[unlikely]]
    write_context(call, context, epoch);
}

void DriverState::write_context(Call& call, CUcontext context, uint32_t epoch) {
  const Driver* driver = call.hook.driver;
  Thread& thread = call.thread;
  thread.context = reinterpret_cast<uint64_t>(context);
  thread.context_epoch = epoch;
  CUdevice device = -1;
  if (context == nullptr || driver->get_device(&device) != CUDA_SUCCESS) device = -1;
  thread.lane.append(trace::RecordKind::kContext, thread.payload.start().number(thread.context).number(zigzag(device)));
}

void DriverState::before(Call& call) {
  if (call.function.call_class != CallClass::kDestroy) return;
  const std::string_view type = call.type(Role::kTarget);
  const uint64_t handle = call.value(Role::kTarget);
  if (type == "CUstream") live_streams_[slot_of(handle)].store(0, std::memory_order_relaxed);
  if (type == "CUmodule" || type == "CUlibrary") call.thread.process().kernels.forget_module(handle);
}

void DriverState::after(Call& call, int result) {
  const CallClass call_class = call.function.call_class;
  Vector<char>& log = call.thread.driver_log;
  if (result == CUDA_SUCCESS) {
    after_success(call);
  } else if (call_class == CallClass::kCompile && call.function.library != trace::Library::kDriver) {
    remark_compiler_log(call);
  } else if (!log.empty() && call_class != CallClass::kProbe && result != CUDA_ERROR_NOT_READY) {
    call.thread.remark(RemarkKind::kDriverLog, call.thread.string_id({log.begin(), log.size()}));
  }
  log.clear();
}

void DriverState::after_success(Call& call) {
  if (call.hook.driver == nullptr) return;
  switch (call.function.call_class) {
    case CallClass::kInitialize: return describe_driver(call);
    case CallClass::kPrimaryContext: return after_primary_context(call);
    case CallClass::kLaunch:
    case CallClass::kLaunchGraph: return wait_for_launch(call);
    case CallClass::kCreate:
      if (call.type(Role::kTarget) == "CUstream") {
        const uint64_t stream = call.value(Role::kTarget);
        live_streams_[slot_of(stream)].store(stream, std::memory_order_relaxed);
      }
      if (call.type(Role::kTarget) == "CUcontext") context_epoch_.fetch_add(1);
      [[fallthrough]];
    case CallClass::kBorrow: return call.thread.process().kernels.note_created(call);
    case CallClass::kDestroy:
      if (call.type(Role::kTarget) == "CUcontext" || call.type(Role::kTarget) == "CUgreenCtx") {
        context_ended(call, call.value(Role::kTarget));
      }
      return;
    default: return;
  }
}

void DriverState::after_primary_context(Call& call) {
  const auto device = static_cast<CUdevice>(call.value(Role::kDevice));
  std::atomic<uint64_t>& primary = primary_contexts_[static_cast<size_t>(device) % kMaxDevices];
  if (call.function.variant == trace::Variant::kRetain) {
    if (primary.exchange(call.value(Role::kTarget)) == 0) context_epoch_.fetch_add(1);
    return;
  }
  int active = 0;
  if (call.function.variant == trace::Variant::kRelease) {
    // The driver is asked whether the context is still active. Counting retains and releases would go wrong, because
    // the runtime also retains through a private interface.
    unsigned flags = 0;
    if (call.hook.driver->primary_state(device, &flags, &active) != CUDA_SUCCESS) return;
    call.thread.remark(RemarkKind::kContextEnded, active == 0 ? 1 : 0);
  }
  if (active == 0) context_ended(call, primary.exchange(0));
}

void DriverState::context_ended(Call& call, uint64_t context) {
  call.thread.process().kernels.forget_context(context);
  call.thread.process().captures.context_ended(context);
  call.thread.process().host_uses.forget_blocks_of(context);
  for (auto& stream : live_streams_) stream.store(0, std::memory_order_relaxed);
  context_epoch_.fetch_add(1);
}

void DriverState::describe_driver(Call& call) {
  if (described_.exchange(true)) return;
  Process& process = call.thread.process();
  note_initialized(process, call.stack);
  start_gpu_timing(process);
  const Driver& driver = *call.hook.driver;
  listen_for_assertions(driver);
  void* log_handle = nullptr;
  using RegisterLog = CUresult(decltype(&on_driver_log), void*, void**);  // not in the header of CUDA 12.4
  driver.object.function<RegisterLog>("cuLogsRegisterCallback")(on_driver_log, nullptr, &log_handle);
  int version = 0;
  if (CUVET_DRIVER(driver, cuDriverGetVersion)(&version) == CUDA_SUCCESS) {
    process.definitions.property(Lock(), "driver_version", (ShortText() << static_cast<uint64_t>(version)).view());
  }
  int count = 0;
  if (driver.device_count(&count) != CUDA_SUCCESS) return;
  for (int device = 0; device < count; ++device) {
    char name[256] = {};
    CUuuid uuid{};
    int reaches_pageable = 0;
    int major = 0;
    int minor = 0;
    driver.device_name(name, sizeof name - 1, device);
    driver.device_uuid(&uuid, device);
    driver.device_attribute(&reaches_pageable, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
    driver.device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    driver.device_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    const Lock lock;
    Payload& payload = process.definitions.payload(lock).number(static_cast<uint64_t>(device)).text(name);
    payload.bytes(&uuid, sizeof uuid).number(reaches_pageable != 0 ? 1 : 0);
    payload.number(static_cast<uint64_t>(major) * 10 + static_cast<uint64_t>(minor));
    process.definitions.add(lock, trace::RecordKind::kDevice, payload);
  }
}

// Implements --sync-launches. It pauses during a capture, since a wait on any stream could break that capture.
void DriverState::wait_for_launch(Call& call) {
  if (!call.thread.process().syncs_launches || call.thread.process().captures.any()) return;
  const auto synchronize = CUVET_DRIVER(*call.hook.driver, cuStreamSynchronize);
  call.thread.remark(RemarkKind::kSyncResult, synchronize(reinterpret_cast<CUstream>(stream_of(call))));
}

}  // namespace cuvet::interposer
