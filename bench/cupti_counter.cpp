// A minimal CUPTI tool that only counts driver calls. cuvet's coverage and overhead are compared with it.
// Load it with CUDA_INJECTION64_PATH; at exit it writes "name count" lines to the file that CUPTI_COUNTS names.
#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace {

// More than there are driver functions, in this toolkit or the next.
constexpr size_t kFunctions = 4096;
std::array<std::atomic<unsigned long>, kFunctions> counts;
std::array<std::atomic<const char*>, kFunctions> names;

void count(void*, CUpti_CallbackDomain, CUpti_CallbackId id, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite != CUPTI_API_ENTER || id >= kFunctions) return;
  if (counts[id].fetch_add(1, std::memory_order_relaxed) == 0) names[id] = call.functionName;
}

void write_counts() {
  const char* path = std::getenv("CUPTI_COUNTS");
  FILE* out = path == nullptr ? nullptr : std::fopen(path, "a");
  if (out == nullptr) return;
  for (size_t id = 0; id < kFunctions; ++id) {
    if (names[id] != nullptr) std::fprintf(out, "%s %lu\n", names[id].load(), counts[id].load());
  }
  std::fclose(out);
}

}  // namespace

extern "C" int InitializeInjection() {
  CUpti_SubscriberHandle subscriber = nullptr;
  if (cuptiSubscribe(&subscriber, count, nullptr) != CUPTI_SUCCESS) return 0;
  cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  std::atexit(write_counts);
  return 1;
}
