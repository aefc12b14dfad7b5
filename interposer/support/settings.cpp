#include "interposer/support/settings.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "interposer/support/loaded_objects.h"
#include "interposer/support/lock.h"
#include "interposer/support/split_link.h"
#include "interposer/support/text.h"
#include "interposer/support/timing_link.h"
#include "interposer/support/watch_link.h"

namespace cuvet::interposer {
namespace {

constexpr uint64_t kDefaultMaxTraceSize = uint64_t{8} << 30;
constexpr std::string_view kTraceAssignment = "CUVET_TRACE=";

Settings current;

// Programs overwrite their environment to change their title, so values are copied.
const char* keep(const char* value) {
  static char storage[4 * PATH_MAX];
  static size_t used = 0;
  const size_t size = value == nullptr ? 0 : std::strlen(value) + 1;
  if (size <= 1 || size > sizeof storage - used) return nullptr;
  used += size;
  return static_cast<char*>(std::memcpy(storage + used - size, value, size));
}

// bash has a getenv of its own, which does not work before its main().
char** find_variable(std::string_view name) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, name.data(), name.size()) == 0 && (*entry)[name.size()] == '=') return entry;
  }
  return nullptr;
}

const char* variable(std::string_view name) {
  char** entry = find_variable(name);
  return entry == nullptr ? nullptr : keep(*entry + name.size() + 1);
}

const char* absolute_trace_directory() {
  const char* directory = variable("CUVET_TRACE");
  char here[PATH_MAX];
  if (directory == nullptr || directory[0] == '/' || getcwd(here, sizeof here) == nullptr) return directory;
  // Children that start elsewhere must write to the same place.
  const char* assignment = keep((Text() << kTraceAssignment << here << "/" << directory).c_str());
  if (assignment == nullptr) return directory;
  *find_variable("CUVET_TRACE") = const_cast<char*>(assignment);
  return assignment + kTraceAssignment.size();
}

void read_settings() {
  const KeepErrno keep_errno;
  const Unsanitized unsanitized;
  size_t count = 0;
  const auto inherit = [&](const char* name, const char* value, bool is_list = false) {
    current.inherited[count++] = {name, value, is_list};
    return value;
  };
  const auto option = [&](const char* name) { return inherit(name, variable(name)); };
  const auto is = [](const char* value, std::string_view wanted) { return value != nullptr && value == wanted; };

  struct stat status{};
  fstat(STDERR_FILENO, &status);
  current.stderr_device = status.st_dev;
  current.stderr_inode = status.st_ino;
  current.own_path = find_object([](const LoadedObject& object) { return object.is_cuvet(); }).path();
  current.trace_directory = inherit("CUVET_TRACE", absolute_trace_directory());
  current.run = option("CUVET_RUN");
  const char* limit = option("CUVET_MAX_TRACE_SIZE");
  current.max_trace_size = limit == nullptr ? 0 : std::strtoull(limit, nullptr, 10);
  if (current.max_trace_size == 0) current.max_trace_size = kDefaultMaxTraceSize;
  current.sync_launches = is(option("CUVET_SYNC_LAUNCHES"), "1");
  current.hash_buffers = is(option("CUVET_HASH_BUFFERS"), "1");
  current.python_stacks = !is(option("CUVET_PYTHON_STACKS"), "0");
  current.follows_pieces = !is(option("CUVET_TENSORS"), "0");
  current.gpu_timing = !is(option("CUVET_GPU_TIMING"), "0");
  current.runtime_calls = is(option("CUVET_RUNTIME_CALLS"), "1");
  current.watch = static_cast<const WatchLink*>(first_symbol(kWatchLinkSymbol));
  running_test = variable(kRunningTestVariable);
  option("CUVET_SIMULATE");
  inherit("LD_LIBRARY_PATH", option("CUVET_SIMULATOR"), true);
  current.split_link = first_symbol(kSplitLinkSymbol);
  if (current.split_link != nullptr) {
    option("CUVET_SPLIT_GPU");
    option("CUVET_SPLIT_OF");
    inherit("LD_PRELOAD", object_at(reinterpret_cast<uintptr_t>(current.split_link)).path(), true);
  }
  inherit("LD_PRELOAD", current.own_path, true);
  if (const void* timing = first_symbol(kTimingLinkSymbol))
    inherit("LD_PRELOAD", object_at(reinterpret_cast<uintptr_t>(timing)).path(), true);
  if (current.watch != nullptr)
    inherit("LD_PRELOAD", object_at(reinterpret_cast<uintptr_t>(current.watch)).path(), true);
  inherit("NVTX_INJECTION64_PATH", current.own_path);
  inherit("ASAN_OPTIONS", "verify_asan_link_order=0", true);
}

[[gnu::constructor]] void read_settings_early() { settings(); }

}  // namespace

constinit std::atomic<const char*> running_test;

const Settings& settings() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_settings);
  return current;
}

}  // namespace cuvet::interposer
