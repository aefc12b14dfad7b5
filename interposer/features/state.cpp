#include "interposer/features/state.h"

#include <pthread.h>

#include <cstdlib>
#include <optional>
#include <utility>

#include "interposer/support/settings.h"
#include "interposer/writer/blind_spots.h"

namespace cuvet::interposer {

constinit thread_local Thread* this_thread;

namespace {

std::optional<uint8_t> exit_status;  // set once the last exit handler has run
pthread_key_t thread_end_key;

// Runs when a thread ends. If a later destructor of that thread calls CUDA, the thread gets a state again.
void release_thread(void* state) {
  auto* thread = static_cast<Thread*>(state);
  this_thread = nullptr;
  release_spare_stack();
  const Lock lock;
  if (!thread->is_of_this_process()) return;
  thread->process().captures.thread_ended(lock, thread->serial);
  thread->process().stacks.forget(thread->stacks);
  for (; thread != nullptr; thread = std::exchange(thread->understudy, nullptr)) {
    thread->lane.rest();
    // A thread that was cancelled inside a call leaves that call open in its lane, so its state cannot be reused.
    if (!thread->is_idle() || thread->library.open_call != nullptr) continue;
    thread->next_idle = std::exchange(thread->process().idle_threads, thread);
  }
}

// It is made early, since setting any but the first 32 keys calls malloc, which a signal handler may have interrupted.
[[gnu::constructor]] void make_thread_end_key() {
  static bool has_key = false;
  if (!std::exchange(has_key, true)) pthread_key_create(&thread_end_key, release_thread);
}

Process* make_process(const Lock& lock) {
  make_thread_end_key();
  auto* process = map_zeroed<Process>();
  if (process == nullptr) return nullptr;
  const Settings& own = settings();
  if (own.trace_directory == nullptr) return say(lock, "CUVET_TRACE is not set, so nothing is recorded"), process;

  process->hashes_buffers = own.hash_buffers;
  process->syncs_launches = own.sync_launches;
  process->follows_work = own.hash_buffers || own.sync_launches || own.watch != nullptr;
  process->host_uses.start(own.watch);
  process->start(lock);
  if (exit_status) process->write_exit(lock, *exit_status);
  return process;
}

// The process is published only when its file is ready. Another thread that saw it earlier would conclude that
// recording had stopped.
Process* start_process(const Lock& lock) {
  Process* process = make_process(lock);
  per_process.process.store(process, std::memory_order_release);
  return process;
}

// When a signal handler needs a second state, `interrupted` is the thread's first one, which is busy. Otherwise it is
// null.
Thread* start_thread(const Thread* interrupted) {
  Thread* thread = nullptr;
  {
    const Lock lock;
    Process* process = this_process() != nullptr ? this_process() : start_process(lock);
    if (process == nullptr || !process->file.recording()) return nullptr;
    thread = process->idle_threads;
    if (thread != nullptr) {
      process->idle_threads = thread->next_idle;
    } else {
      thread = map_zeroed<Thread>();
      if (thread == nullptr) return process->file.stop_for_lack_of_memory(lock), nullptr;
      thread->owner = process;
      thread->lane.open(lock, process->file);
    }
    thread->stacks.lane = &thread->lane;
    thread->serial = interrupted != nullptr ? interrupted->serial : ++process->thread_count;
  }
  thread->stack = thread_stack();
  thread->context = 0;
  thread->introduce();
  return thread;
}

void at_the_very_end(int status, void*) {
  write_blind_spots_now();
  const Lock lock;
  exit_status = static_cast<uint8_t>(status);
  if (Process* process = this_process()) process->write_exit(lock, *exit_status);
}

// The trace must stay open for calls from other libraries' destructors. An exit handler that is registered during the
// destructors runs after the last of them.
[[gnu::destructor]] void near_the_end() { on_exit(at_the_very_end, nullptr); }

}  // namespace

void write_blind_spots_now() {
  if (!has_blind_spots()) return;
  const Lock lock;
  Process* process = this_process();
  // Every CUDA call of this process may have gone past the hooks, in which case there is no trace yet.
  if (process == nullptr && (find_object(is_driver) || has_driver_in_other_namespace(lock)))
    process = start_process(lock);
  if (process != nullptr) write_blind_spots(lock, *process, true);
}

Thread* attach_thread() {
  static thread_local bool attaching = false;
  Process* process = this_process();
  if (process != nullptr && !process->file.recording()) return nullptr;
  if (attaching) return process != nullptr ? process->file.count_skipped_call() : void(), nullptr;

  Thread* thread = this_thread;
  while (thread != nullptr && thread->owner == process && thread->busy) thread = thread->understudy;
  if (thread != nullptr && thread->owner == process) return thread;

  const Uninterrupted uninterrupted;
  attaching = true;
  thread = this_thread;
  if (thread == nullptr || thread->owner != process) {
    this_thread = thread = start_thread(nullptr);
    if (thread != nullptr) pthread_setspecific(thread_end_key, thread);
  }
  while (thread != nullptr && thread->busy) {
    if (thread->understudy == nullptr) thread->understudy = start_thread(thread);
    thread = thread->understudy;
  }
  attaching = false;
  return thread;
}

}  // namespace cuvet::interposer
