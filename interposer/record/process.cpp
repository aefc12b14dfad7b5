#include "interposer/record/process.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "interposer/hooks/loader.h"
#include "interposer/settings.h"

namespace cuvet::interposer {

constinit thread_local Thread* this_thread;

namespace {

// Kept across fork on purpose: in a child this describes an ancestor.
struct {
  uint64_t nonce;
  uint32_t stack;
} initialized_by;

bool has_exited;
pthread_key_t thread_end_key;

std::string_view read_small_file(const char* path, std::span<char> buffer) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const ssize_t size = file < 0 ? 0 : read(file, buffer.data(), buffer.size());
  if (file >= 0) close(file);
  return {buffer.data(), size < 0 ? 0 : static_cast<size_t>(size)};
}

[[gnu::noinline]] void describe_process(const Lock& lock, Process& process, const char* host) {
  Definitions& definitions = process.definitions;
  const auto number = [&](const char* key, uint64_t value) {
    definitions.property(lock, key, (ShortText() << value).view());
  };
  const auto first_variable = [&](const char* key, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      const char* value = std::getenv(name);
      if (value != nullptr && value[0] != 0) return definitions.property(lock, key, value);
    }
  };
  number("pid", static_cast<uint64_t>(process.pid));
  number("parent_pid", static_cast<uint64_t>(getppid()));
  number("nonce", process.nonce);
  number("start_time", process.clock.now());
  number("wall_time", static_cast<uint64_t>(time(nullptr)));
  definitions.property(lock, "host", host);
  if (process.hashes_buffers) number("hash_buffers", 1);
  if (initialized_by.nonce != 0) {
    number("forked_from", initialized_by.nonce);
    number("forked_from_stack", initialized_by.stack);
  }
  char buffer[PATH_MAX];
  definitions.property(lock, "command", read_small_file("/proc/self/cmdline", buffer));
  // These two let a reader tell whether the process is still running.
  definitions.property(lock, "boot", read_small_file("/proc/sys/kernel/random/boot_id", buffer));
  definitions.property(lock, "stat", read_small_file("/proc/self/stat", buffer));
  first_variable("rank", {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"});
  first_variable("visible_devices", {"CUDA_VISIBLE_DEVICES"});
  first_variable("no_pools", {"PYTORCH_NO_CUDA_MEMORY_CACHING"});
  first_variable("simulated_devices", {"CUVET_SIMULATE"});
}

// A later destructor of the same thread may call CUDA again; it then gets a state anew.
void release_thread(void* state) {
  auto* thread = static_cast<Thread*>(state);
  this_thread = nullptr;
  const Lock lock;
  if (thread->process != per_process.process) return;
  thread->process->stacks.forget(*thread);
  for (; thread != nullptr; thread = std::exchange(thread->understudy, nullptr)) {
    // A thread that was cancelled inside a call leaves that call open in its lane.
    if (!thread->is_idle()) continue;
    thread->lane.rest();
    thread->next_idle = std::exchange(thread->process->idle_threads, thread);
  }
}

Process* make_process(const Lock& lock) {
  static bool has_key = false;
  if (!std::exchange(has_key, true)) pthread_key_create(&thread_end_key, release_thread);
  auto* process = map_zeroed<Process>();
  if (process == nullptr) return nullptr;
  const Settings& own = settings();
  if (own.trace_directory == nullptr) return say(lock, "CUVET_TRACE is not set, so nothing is recorded"), process;

  process->clock.start();
  process->hashes_buffers = own.hash_buffers;
  process->syncs_launches = own.sync_launches;
  process->pid = getpid();
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, sizeof host - 1);
  // exec keeps the process id, and containers on one host share ids, so the name also has a nonce.
  process->nonce = (mix(mix(hash_bytes(host, sizeof host), process->clock.now()), process->pid) >> 24) + 1;
  std::replace(host, host + sizeof host, '/', '_');
  ShortText name;
  if (own.run != nullptr && std::strchr(own.run, '/') == nullptr) name << own.run << "+";
  name << host << "-" << static_cast<uint64_t>(process->pid) << "-" << process->nonce;
  process->file.create(lock, own.trace_directory, name.view());
  process->definitions.open(lock, process->file);
  describe_process(lock, *process, host);
  if (has_exited) process->file.set_ending(trace::Ending::kExit);
  return process;
}

// Published last: a thread that found it with no file yet would take it that recording has stopped.
Process* start_process(const Lock& lock) {
  Process* process = make_process(lock);
  per_process.process.store(process, std::memory_order_release);
  return process;
}

void write_thread_record(Thread& thread) {
  thread.payload.start().number(thread.advance_to(thread.process->clock.now())).number(thread.serial);
  thread.payload.number(static_cast<uint64_t>(syscall(SYS_gettid)))
      .text({thread.name, strnlen(thread.name, sizeof thread.name)});
  thread.lane.append(trace::RecordKind::kThread, thread.payload);
}

// `interrupted` is the busy state of this same thread, if there is one.
Thread* start_thread(const Thread* interrupted) {
  Thread* thread = nullptr;
  {
    const Lock lock;
    Process* process = per_process.process != nullptr ? per_process.process.load() : start_process(lock);
    if (process == nullptr || !process->file.recording()) return nullptr;
    thread = process->idle_threads;
    if (thread != nullptr) {
      process->idle_threads = thread->next_idle;
    } else {
      thread = map_zeroed<Thread>();
      if (thread == nullptr) return process->file.stop(lock, trace::Loss::kOutOfMemory, ENOMEM), nullptr;
      thread->process = process;
      thread->lane.open(lock, process->file);
    }
    thread->serial = interrupted != nullptr ? interrupted->serial : ++process->thread_count;
  }
  thread->stack = interrupted != nullptr ? interrupted->stack : find_thread_stack();
  thread->context = 0;
  prctl(PR_GET_NAME, thread->name);
  write_thread_record(*thread);
  return thread;
}

void at_the_very_end(int, void*) {
  has_exited = true;
  note_deep_bound_before_unloading();
  mark_ending(trace::Ending::kExit);
}

// A handler that is added while the loader runs destructors is called after the last of them.
[[gnu::destructor]] void near_the_end() { on_exit(at_the_very_end, nullptr); }

}  // namespace

void Process::note_deep_bound(const Lock& lock) {
  const std::span<const char> names = deep_bound_libraries(lock);
  for (size_t at = 0; at < names.size() && file.recording(); at += std::strlen(&names[at]) + 1) {
    const char* slash = std::strrchr(&names[at], '/');
    const std::string_view name = slash == nullptr ? &names[at] : slash + 1;
    const LoadedObject object = find_object([&](const LoadedObject& loaded) {
      return loaded.soname() == name || std::string_view(loaded.path()).ends_with((ShortText() << "/" << name).view());
    });
    if (object && !is_driver(object)) {
      definitions.gap(lock, trace::GapKind::kDeepBind, name, definitions.module(lock, object));
    }
  }
}

void note_deep_bound_before_unloading() {
  if (!has_deep_bound_libraries()) return;
  const Lock lock;
  Process* process = per_process.process.load();
  // Such a library may have made every call of this process, so that there is no trace yet.
  if (process == nullptr && find_object(is_driver)) process = start_process(lock);
  if (process != nullptr) process->note_deep_bound(lock);
}

void Thread::note_name() {
  char now[sizeof name] = {};
  if (prctl(PR_GET_NAME, now) != 0 || std::strcmp(now, name) == 0) return;
  std::memcpy(name, now, sizeof name);
  write_thread_record(*this);
}

Thread* attach_thread() {
  static thread_local bool attaching = false;
  Process* process = per_process.process.load(std::memory_order_acquire);
  if (process != nullptr && !process->file.recording()) return nullptr;
  if (attaching) return process != nullptr ? process->file.count_skipped_call() : void(), nullptr;

  Thread* thread = this_thread;
  while (thread != nullptr && thread->process == process && thread->busy) thread = thread->understudy;
  if (thread != nullptr && thread->process == process) return thread;

  const Uninterrupted uninterrupted;
  attaching = true;
  thread = this_thread;
  if (thread == nullptr || thread->process != process) {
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

void note_initialized(const Process& process, uint32_t stack) {
  if (initialized_by.nonce == 0) initialized_by = {process.nonce, stack};
}

void mark_ending(trace::Ending ending) {
  Process* process = per_process.process.load(std::memory_order_acquire);
  if (process != nullptr && process->pid == getpid()) process->file.set_ending(ending);
}

}  // namespace cuvet::interposer
