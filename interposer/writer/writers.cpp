#include "interposer/writer/writers.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "interposer/support/settings.h"
#include "trace/launchers.h"

namespace cuvet::interposer {
namespace {

// The process that initialised CUDA, and its stack at the time. A forked child inherits this on purpose, to name that
// ancestor.
struct {
  uint64_t nonce;
  uint32_t stack;
} initialized_by;

std::string_view read_small_file(const char* path, std::span<char> buffer) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const ssize_t size = file < 0 ? 0 : read(file, buffer.data(), buffer.size());
  if (file >= 0) close(file);
  return {buffer.data(), size < 0 ? 0 : static_cast<size_t>(size)};
}

uint64_t hash_of_job(const trace::Launcher& launcher) {
  uint64_t hash = 0;
  for (const char* name : launcher.job) {
    const char* value = name == nullptr ? nullptr : std::getenv(name);
    if (value != nullptr) hash = mix(hash, hash_bytes(value, std::strlen(value)));
  }
  return hash;
}

[[gnu::noinline]] void describe_process(const Lock& lock, ProcessWriter& process, const char* host) {
  Definitions& definitions = process.definitions;
  const auto number = [&](const char* key, uint64_t value) {
    definitions.property(lock, key, (ShortText() << value).view());
  };
  const auto variable = [&](const char* key, const char* name) {
    const char* value = std::getenv(name);
    if (value != nullptr && value[0] != 0) definitions.property(lock, key, value);
  };
  number("pid", static_cast<uint64_t>(process.pid));
  number("parent_pid", static_cast<uint64_t>(getppid()));
  number("nonce", process.nonce);
  number("start_time", process.clock.now());
  number("wall_time", static_cast<uint64_t>(time(nullptr)));
  definitions.property(lock, "host", host);
  if (settings().hash_buffers) number("hash_buffers", 1);
  if (!settings().follows_pieces) number(trace::kTensorsProperty, 0);
  if (const char* test = running_test) number(trace::kRunningTestProperty, definitions.string(lock, test));
  if (initialized_by.nonce != 0) {
    number("forked_from", initialized_by.nonce);
    number("forked_from_stack", initialized_by.stack);
  }
  char buffer[PATH_MAX];
  definitions.property(lock, "command", read_small_file("/proc/self/cmdline", buffer));
  // These two let a reader tell whether the process is still running.
  definitions.property(lock, "boot", read_small_file("/proc/sys/kernel/random/boot_id", buffer));
  definitions.property(lock, "stat", read_small_file("/proc/self/stat", buffer));
  const trace::PlaceInJob place = trace::own_place_in_job();
  if (place.launcher != nullptr) number(trace::kRankProperty, place.rank);
  if (place.size != 0) {
    number(trace::kWorldSizeProperty, place.size);
    number(trace::kJobProperty, hash_of_job(*place.launcher));
  }
  if (place.ignored != nullptr) definitions.property(lock, trace::kIgnoredVariableProperty, place.ignored);
  variable("visible_devices", "CUDA_VISIBLE_DEVICES");
  variable("no_pools", "PYTORCH_NO_CUDA_MEMORY_CACHING");
  variable("simulated_devices", "CUVET_SIMULATE");
  if (settings().split_link != nullptr) variable(trace::kSplitProperty, "CUVET_SPLIT_GPU");
}

}  // namespace

void ProcessWriter::start(const Lock& lock) {
  const Settings& own = settings();
  clock.start();
  pid = getpid();
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, sizeof host - 1);
  // exec keeps the process id, and containers on one host share ids, so the file's name also has a nonce.
  nonce = (mix(mix(hash_bytes(host, sizeof host), clock.now()), pid) >> 24) + 1;
  std::replace(host, host + sizeof host, '/', '_');
  ShortText name;
  if (own.run != nullptr && std::strchr(own.run, '/') == nullptr) name << own.run << "+";
  name << host << "-" << static_cast<uint64_t>(pid) << "-" << nonce;
  file.create(lock, own.trace_directory, name.view());
  definitions.open(lock, file);
  describe_process(lock, *this, host);
}

void ProcessWriter::write_exit(const Lock& lock, uint8_t status) {
  // The child of a vfork shares this state with its parent.
  if (pid != getpid()) return;
  definitions.property(lock, trace::kExitStatusProperty, (ShortText() << uint64_t{status}).view());
  definitions.property(lock, trace::kExitTimeProperty, (ShortText() << clock.now()).view());
  file.set_ending(trace::Ending::kExit);
}

uint32_t ThreadWriter::string_id(std::string_view text) {
  const uint64_t key = hash_bytes(text.data(), text.size());
  if (const uint32_t* id = strings.find(key)) return *id;
  const uint32_t id = owner->definitions.string(Lock(), text);
  strings.set(key, id);
  return id;
}

void ThreadWriter::introduce() {
  prctl(PR_GET_NAME, name);
  payload.start().number(advance_to(owner->clock.now())).number(serial);
  payload.number(static_cast<uint64_t>(syscall(SYS_gettid))).text({name, strnlen(name, sizeof name)});
  lane.append(trace::RecordKind::kThread, payload);
}

void ThreadWriter::note_name() {
  char now[sizeof name] = {};
  if (prctl(PR_GET_NAME, now) == 0 && std::strcmp(now, name) != 0) introduce();
}

void note_initialized(const ProcessWriter& process, uint32_t stack) {
  if (initialized_by.nonce == 0) initialized_by = {process.nonce, stack};
}

void mark_ending(trace::Ending ending) {
  ProcessWriter* process = per_process.process.load(std::memory_order_acquire);
  if (process != nullptr && process->pid == getpid()) process->file.set_ending(ending);
}

}  // namespace cuvet::interposer
