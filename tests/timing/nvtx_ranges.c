// Makes a failing call inside each form of NVTX range. The test finds them by their functions' names.
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>

#define FAIL() cuCtxSetLimit((CUlimit)9999, 0)

static void nested(void) {
  nvtxRangePushA("epoch");
  nvtxRangePushA("over");
  nvtxRangePop();
  nvtxRangePushW(L"\u00e9tape \u20ac \U0001F600");
  FAIL();
  nvtxRangePop();
  nvtxRangePop();
}

static void repeated(void) {
  for (int i = 0; i < 5; ++i) {
    nvtxRangePushA("loop");
    nvtxRangePushA(i < 2 ? "warm-up" : "loop");
    FAIL();
    nvtxRangePop();
    nvtxRangePop();
  }
}

static void outside(void) { FAIL(); }

static void* register_name(void* domain) { return nvtxDomainRegisterStringA(domain, "factorize"); }

// Two threads register the name at once, which ThreadSanitizer must not take for a race.
static void registered(void) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  pthread_t thread;
  pthread_create(&thread, NULL, register_name, domain);
  nvtxEventAttributes_t attributes = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = register_name(domain);
  pthread_join(thread, NULL);
  nvtxRangePushA("ends first");
  nvtxDomainRangePushEx(domain, &attributes);
  nvtxRangePop();
  FAIL();
  nvtxDomainRangePop(domain);
}

static void* other_thread(void* range) {
  FAIL();
  nvtxRangeEnd(*(nvtxRangeId_t*)range);
  return NULL;
}

static void started(void) {
  nvtxRangeId_t range = nvtxRangeStartA("request");
  FAIL();
  pthread_t thread;
  pthread_create(&thread, NULL, other_thread, &range);
  pthread_join(thread, NULL);
}

static void misused(void) {
  nvtxRangePop();
  nvtxRangeEnd(12345);
  nvtxRangePushA(NULL);
  nvtxRangePushA((const char*)8);
  nvtxRangePushEx(NULL);
  FAIL();
}

static void never_ended(void) {
  printf("push returned %d\n", nvtxRangePushA("<b>\x1b[31m\xff"));
  FAIL();
}

int main(void) {
  cuInit(0);
  nested();
  repeated();
  outside();
  registered();
  started();
  misused();
  never_ended();
  return 0;
}
