#include "analyzer/rules/rules.h"

#include <algorithm>

namespace cuvet::rules {

using Make = std::unique_ptr<Rule>(const Setting&);
Make make_alloc_churn;
Make make_api_error;
Make make_busy_poll;
Make make_capture_violation;
Make make_compile_failed;
Make make_device_fault;
Make make_double_destroy;
Make make_double_free;
Make make_growth;
Make make_hang;
Make make_host_pointer;
Make make_host_race;
Make make_invalid_free;
Make make_leak;
Make make_mismatched_free;
Make make_no_context;
Make make_out_of_bounds;
Make make_out_of_memory;
Make make_pageable_copy;
Make make_repeated_compile;
Make make_stale_error;
Make make_stray_context;
Make make_stream_race;
Make make_sync_in_loop;
Make make_uninitialized_read;
Make make_use_after_destroy;
Make make_use_after_fork;
Make make_use_after_free;
Make make_use_after_teardown;
Make make_wrong_context;
Make make_wrong_device;

std::span<const RuleInfo> all_rules() {
  static const std::vector<RuleInfo> kRules = {
      {"use-after-fork", Severity::kError, "A forked child uses CUDA state of its parent", make_use_after_fork},
      {"device-fault", Severity::kError, "A kernel faults, and a later call reports it", make_device_fault},
      {"use-after-teardown", Severity::kError,
       "An object is used or released after its context ended or the driver shut down", make_use_after_teardown},
      {"double-destroy", Severity::kError, "A stream, event, module, graph or other handle is destroyed twice",
       make_double_destroy},
      {"use-after-destroy", Severity::kError, "A destroyed stream, event, module, graph or other handle is used",
       make_use_after_destroy},
      {"capture-violation", Severity::kError, "A call breaks a stream capture", make_capture_violation},
      {"double-free", Severity::kError, "Memory is freed twice", make_double_free},
      {"mismatched-free", Severity::kError, "Memory is released with the wrong call", make_mismatched_free},
      {"invalid-free", Severity::kError, "A free is given an address that is not the start of a block",
       make_invalid_free},
      {"use-after-free", Severity::kError, "Freed memory is used in a copy, a launch or a graph replay",
       make_use_after_free},
      {"out-of-bounds", Severity::kError, "A copy, memset or kernel leaves its block", make_out_of_bounds},
      {"uninitialized-read", Severity::kWarning, "A kernel reads device memory that nothing has written",
       make_uninitialized_read},
      {"wrong-device", Severity::kError,
       "Memory, a kernel, an event or a stream is used on a device that has no access to it", make_wrong_device},
      {"wrong-context", Severity::kError,
       "A kernel, an event or a stream is used with another context of the same device", make_wrong_context},
      {"host-pointer", Severity::kError, "A kernel is given pageable host memory that the device cannot reach",
       make_host_pointer},
      {"no-context", Severity::kError, "A call needs a current context and the thread has none", make_no_context},
      {"compile-failed", Severity::kError, "NVRTC, nvJitLink, the driver's JIT or a compiler subprocess fails",
       make_compile_failed},
      {"api-error", Severity::kError, "Any other failed call that is no probe, status or successful retry",
       make_api_error},
      {"out-of-memory", Severity::kError, "An allocation fails, and the program does not recover", make_out_of_memory,
       false},
      {"stream-race", Severity::kError,
       "Two streams touch the same memory, one writing or freeing it, with no order between them", make_stream_race,
       false},
      {"host-race", Severity::kError, "The host touches pinned or managed memory that unfinished device work uses",
       make_host_race, false},
      {"hang", Severity::kError, "A thread waits for device work that does not finish", make_hang, false},
      {"stale-error", Severity::kWarning, "A runtime error that was handled comes back after a launch that was fine",
       make_stale_error, false},
      {"stray-context", Severity::kWarning, "A context is opened on a device where the process does nothing",
       make_stray_context, false},
      {"growth", Severity::kWarning, "Live objects from one call site keep rising through the run", make_growth, false},
      {"sync-in-loop", Severity::kWarning, "A loop waits for the GPU after every few tiny launches", make_sync_in_loop,
       false},
      {"busy-poll", Severity::kWarning, "A thread waits by querying a stream or an event without a pause",
       make_busy_poll, false},
      {"alloc-churn", Severity::kWarning, "Memory is allocated and freed over and over", make_alloc_churn, false},
      {"repeated-compile", Severity::kWarning, "The same code is compiled, linked or loaded again and again",
       make_repeated_compile, false},
      {"pageable-copy", Severity::kWarning,
       "An asynchronous copy holds up its thread, since the host memory is not pinned", make_pageable_copy, false},
      {"leak", Severity::kError, "An object is never released", make_leak, false},
  };
  return kRules;
}

const RuleInfo* find_rule(std::string_view name) {
  const auto found = std::ranges::find(all_rules(), name, &RuleInfo::name);
  return found == all_rules().end() ? nullptr : &*found;
}

}  // namespace cuvet::rules
