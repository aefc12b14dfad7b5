#include "interposer/features/gpu_timing.h"

#include <cstdlib>

#include "interposer/features/state.h"
#include "interposer/support/settings.h"
#include "interposer/support/timing_link.h"

namespace cuvet::interposer {
namespace {

const TimingLink* timing_link() {
  const Lock lock;  // a child that is forked during the search would find the loader locked
  return static_cast<const TimingLink*>(first_symbol(kTimingLinkSymbol));
}

// A forked child still gets CUPTI's callbacks, before it has a trace of its own.
uint64_t now() { return this_process() != nullptr ? this_process()->clock.now() : 0; }

CallTag current_call() {
  const Thread* thread = recording_thread();
  return thread == nullptr || thread->in_call == nullptr ? CallTag{} : CallTag{thread->last_time, thread->serial};
}

// A span is written to the lane of whichever thread CUPTI delivers it on. It carries its own time, so the lane's time
// does not move.
void add_span(const Span& span) {
  if_recording([&](Thread& thread) {
    const uint32_t name = thread.string_id(span.name);
    thread.payload.start().numbers(span.start, span.end - span.start, span.call.thread);
    thread.payload.numbers(zigzag(static_cast<int64_t>(span.start - span.call.enter)), zigzag(span.device), span.kind,
                           name);
    thread.lane.append(trace::RecordKind::kGpuSpan, thread.payload);
  });
}

// The record has a time of its own too, so a reader that skips it loses nothing.
void add_runtime_failure(const RuntimeFailure& failure) {
  if (failure.function >= kRuntimeFunctions) return;
  if_recording([&](Thread& thread) {
    Process& process = thread.process();
    const uint64_t time = process.clock.now();
    // The ids up to kThunkCount belong to hooks.
    const uint32_t function = kThunkCount + 1 + failure.function;
    const ShortText name = ShortText() << std::string_view(failure.name, std::strcspn(failure.name, "_"));
    process.definitions.describe_function(Lock(), function,
                                          {failure.name, name.c_str(), trace::Library::kRuntimeByCupti});
    ucontext_t here;
    getcontext(&here);
    const uint32_t stack = stack_id_at(here, thread, thread.stacks, process.stacks);
    thread.payload.start().number(time).number(stack).number(function).number(failure.result);
    thread.lane.append(trace::RecordKind::kRuntimeFailure, thread.payload.number(time - std::min(time, failure.enter)));
  });
}

template <trace::GapKind kKind>
void note_missing(const char* what, const char* reason) {
  static const char* last_said;
  Process* process = this_process();
  if (process == nullptr || !process->file.recording()) return;
  const Lock lock;
  if (reason != last_said) say(lock, (ShortText() << what << " are missing: " << reason).view());
  last_said = reason;
  process->definitions.gap(lock, kKind, reason);
}

void note_missing_times(const char* reason) { note_missing<trace::GapKind::kNoGpuTiming>("GPU times", reason); }

void note_gap(const char* reason) {
  if (settings().gpu_timing) note_missing_times(reason);
  if (settings().runtime_calls) note_missing<trace::GapKind::kNoRuntimeCalls>("runtime calls", reason);
}

}  // namespace

void start_gpu_timing(Process& process) {
  const TimingLink* link = timing_link();
  if (link == nullptr) return;
  // NVIDIA's CUPTI needs the private tables of NVIDIA's driver, which the simulator lacks.
  if (std::getenv("CUVET_SIMULATE") != nullptr && std::getenv("CUVET_CUPTI") == nullptr)
    return note_gap("the simulated driver has none");
  const Settings& own = settings();
  const RecorderLink recorder{own.gpu_timing, own.runtime_calls,   now,      current_call,
                              add_span,       add_runtime_failure, note_gap, note_missing_times};
  if (link->start(recorder) && own.gpu_timing) process.definitions.property(Lock(), trace::kGpuTimingProperty, "1");
}

void give_way_if_profiler_asks(const char* name) {
  const std::string_view wanted = name;
  if (!wanted.starts_with("cuptiSubscribe") && !wanted.starts_with("cuptiActivityRegister") &&
      wanted != "cuptiActivityEnable")
    return;
  if (const TimingLink* link = timing_link()) link->give_way();
}

}  // namespace cuvet::interposer
