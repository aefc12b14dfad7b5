#include "interposer/features/gpu_timing.h"

#include <cstdlib>

#include "interposer/features/state.h"
#include "interposer/support/timing_link.h"

namespace cuvet::interposer {
namespace {

const TimingLink* timing_link() {
  const Lock lock;  // a child that is forked during the search would find the loader locked
  return static_cast<const TimingLink*>(first_symbol(kTimingLinkSymbol));
}

uint64_t now() { return this_process()->clock.now(); }

CallTag current_call() {
  const Thread* thread = recording_thread();
  return thread == nullptr || thread->in_call == nullptr ? CallTag{} : CallTag{thread->last_time, thread->serial};
}

// A span is written to the lane of whichever thread CUPTI delivers it on. It carries its own time, so the lane's time
// does not move.
void add_span(const Span& span) {
  Thread* thread = recording_thread();
  if (thread == nullptr) return;
  const KeepErrno keep;
  const Busy busy(*thread);
  const uint32_t name = thread->string_id(span.name);
  thread->payload.start().number(span.start).number(span.end - span.start).number(span.call.thread);
  thread->payload.number(zigzag(static_cast<int64_t>(span.start - span.call.enter))).number(zigzag(span.device));
  thread->lane.append(trace::RecordKind::kGpuSpan,
                      thread->payload.number(static_cast<uint64_t>(span.kind)).number(name));
}

void note_gap(const char* reason) {
  static const char* last_said;
  Process* process = this_process();
  if (process == nullptr || !process->file.recording()) return;
  const Lock lock;
  if (reason != last_said) say(lock, (ShortText() << "GPU times are missing: " << reason).view());
  last_said = reason;
  process->definitions.gap(lock, trace::GapKind::kNoGpuTiming, reason);
}

}  // namespace

void start_gpu_timing(Process& process) {
  const TimingLink* link = timing_link();
  if (link == nullptr) return;
  // NVIDIA's CUPTI needs the private tables of NVIDIA's driver, which the simulator lacks.
  if (std::getenv("CUVET_SIMULATE") != nullptr && std::getenv("CUVET_CUPTI") == nullptr)
    return note_gap("the simulated driver has none");
  if (link->start({now, current_call, add_span, note_gap}))
    process.definitions.property(Lock(), trace::kGpuTimingProperty, "1");
}

void give_way_if_profiler_asks(const char* name) {
  const std::string_view wanted = name;
  if (!wanted.starts_with("cuptiSubscribe") && !wanted.starts_with("cuptiActivityRegister") &&
      wanted != "cuptiActivityEnable")
    return;
  if (const TimingLink* link = timing_link()) link->give_way();
}

}  // namespace cuvet::interposer
