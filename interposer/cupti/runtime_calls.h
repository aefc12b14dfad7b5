// Gets the results of the CUDA runtime's calls from CUPTI, which sees them in a statically linked runtime too.
#pragma once

#include "interposer/cupti/library.h"
#include "interposer/support/timing_link.h"

namespace cuvet::interposer {

void enable_runtime_calls(const Cupti& cupti, CUpti_SubscriberHandle subscriber);
void on_runtime_call(const RecorderLink& recorder, CUpti_CallbackId id, const CUpti_CallbackData& call);

}  // namespace cuvet::interposer
