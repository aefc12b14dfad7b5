#include "interposer/cupti/runtime_calls.h"

#include <driver_types.h>

#include <algorithm>

namespace cuvet::interposer {
namespace {

// The first three return no status. Frameworks ask the others very often, and their failure is an answer.
constexpr std::string_view kLeftOut[] = {"cudaGetErrorName", "cudaGetErrorString", "cudaCreateChannelDesc",
                                         "cudaGetDevice",    "cudaEventQuery",     "cudaStreamQuery"};

}  // namespace

void enable_runtime_calls(const Cupti& cupti, CUpti_SubscriberHandle subscriber) {
  for (CUpti_CallbackId id = 1; id < kRuntimeFunctions; ++id) {
    const char* text = nullptr;
    if (cupti.callback_name(CUPTI_CB_DOMAIN_RUNTIME_API, id, &text) != CUPTI_SUCCESS || text == nullptr) continue;
    const std::string_view name(text, std::strcspn(text, "_"));
    if (name.starts_with("cuda") && std::ranges::find(kLeftOut, name) == std::end(kLeftOut))
      cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
  }
}

void on_runtime_call(const RecorderLink& recorder, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (call.correlationData == nullptr) return;
  if (call.callbackSite == CUPTI_API_ENTER) return void(*call.correlationData = recorder.now());
  const auto* result = static_cast<const cudaError_t*>(call.functionReturnValue);
  if (result == nullptr || *result == cudaSuccess || call.functionName == nullptr) return;
  recorder.add_runtime_failure({id, call.functionName, static_cast<uint32_t>(*result), *call.correlationData});
}

}  // namespace cuvet::interposer
