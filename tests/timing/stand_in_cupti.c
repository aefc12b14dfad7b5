// Just enough of CUPTI. It takes one subscriber, has a clock of its own, and claims that a kernel ran in the first
// quarter of every millisecond, or with STAND_IN_CUPTI_BUSY in the first nine tenths. It also stands in for the CUDA
// runtime, whose calls it reports.
#include <cupti.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const uint64_t kMillisecond = 1000000;
static int is_subscribed;
static uint64_t reported_until;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;

static CUpti_CallbackFunc subscriber;

enum { kRuntimeFunctions = 8 };
static const char* const kRuntimeNames[kRuntimeFunctions] = {
    NULL,       "cudaMalloc",        "cudaSetDevice", "cudaLaunchKernel", "cudaGetLastError", "cudaPeekAtLastError",
    "cudaFree", "cudaGetDeviceCount"};
static uint32_t is_enabled[kRuntimeFunctions];

// Plays a call of the runtime that runs `body`, unless that is null, and returns `result`.
void play_runtime_call(const char* name, int result, void (*body)(void*)) {
  uint32_t id = 1;
  while (strcmp(kRuntimeNames[id], name) != 0) ++id;
  uint64_t correlation = 0;
  CUpti_CallbackData call = {.callbackSite = CUPTI_API_ENTER,
                             .functionName = name,
                             .functionReturnValue = &result,
                             .correlationData = &correlation};
  if (is_subscribed && is_enabled[id]) subscriber(NULL, CUPTI_CB_DOMAIN_RUNTIME_API, id, &call);
  if (body != NULL) body(NULL);
  call.callbackSite = CUPTI_API_EXIT;
  if (is_subscribed && is_enabled[id]) subscriber(NULL, CUPTI_CB_DOMAIN_RUNTIME_API, id, &call);
}

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)(time.tv_sec + 1000000) * 1000 * kMillisecond + (uint64_t)time.tv_nsec;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
  (void)handle, (void)data;
  if (is_subscribed || getenv("STAND_IN_CUPTI_HELD") != NULL) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  is_subscribed = 1;
  subscriber = callback;
  reported_until = now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  (void)handle;
  is_subscribed = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
  *time = now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
  request = on_request;
  complete = on_complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  (void)flag;
  const uint64_t length = getenv("STAND_IN_CUPTI_BUSY") != NULL ? kMillisecond * 9 / 10 : kMillisecond / 4;
  for (const uint64_t end = now(); reported_until < end; reported_until += kMillisecond) {
    uint8_t* buffer = NULL;
    size_t size = 0;
    size_t max_records = 0;
    request(&buffer, &size, &max_records);
    // Two streams run the same kernel at the same time, and a third has not finished.
    CUpti_ActivityKernel9* records = (CUpti_ActivityKernel9*)buffer;
    records[0] = records[1] = (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                                      .start = reported_until,
                                                      .end = reported_until + length,
                                                      .name = "step"};
    records[2] = (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .start = reported_until};
    complete(NULL, 0, buffer, size, 3 * sizeof *records);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t size, CUpti_Activity** record) {
  uint8_t* next = *record == NULL ? buffer : (uint8_t*)*record + sizeof(CUpti_ActivityKernel9);
  *record = (CUpti_Activity*)next;
  return next < buffer + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return CUPTI_SUCCESS; }
CUptiResult cuptiGetResultString(CUptiResult result, const char** text) { return CUPTI_ERROR_INVALID_PARAMETER; }
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  if (domain != CUPTI_CB_DOMAIN_RUNTIME_API || id >= kRuntimeFunctions) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = kRuntimeNames[id];
  return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  is_enabled[id] = enable;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t* dropped) {
  return CUPTI_SUCCESS;
}
// NOLINTEND(misc-unused-parameters)
