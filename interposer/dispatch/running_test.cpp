// The one function that a program calls in the recorder on purpose. The pytest plug-in says with it which test runs.
#include "interposer/features/state.h"
#include "interposer/support/settings.h"

using namespace cuvet::interposer;

// `name` is null between tests. The caller must never change or free it.
extern "C" [[gnu::visibility("default")]] void cuvet_set_running_test(const char* name) {
  {
    // A process that has made no CUDA call gets no trace for this. One that begins later takes the name from here.
    const Lock lock;
    running_test = name;
    if (this_process() == nullptr) return;
  }
  if_recording([&](Thread& thread) {
    const uint32_t id = name == nullptr ? 0 : thread.string_id(name);
    thread.payload.start().number(thread.process().clock.now()).number(id);
    thread.lane.append(cuvet::trace::RecordKind::kRunningTest, thread.payload);
  });
}
