// What the environment asks of the recorder. It is read once, before the program can change it.
#pragma once

#include <atomic>
#include <cstdint>

namespace cuvet::interposer {

// A variable that children need in order to be recorded too.
struct Inherited {
  const char* name;
  const char* value;  // null if this process did not get it
  bool is_list;       // `value` is our part of a list separated by colons
};

struct Settings {
  const char* trace_directory;  // absolute; null when nothing is to be recorded
  const char* run;
  uint64_t max_trace_size;
  bool sync_launches;
  bool hash_buffers;
  bool python_stacks;
  bool follows_pieces;
  bool gpu_timing;  // both need libcuvet_cupti.so as well
  bool runtime_calls;
  const struct WatchLink* watch;  // null unless libcuvet_watch.so is preloaded
  const void* split_link;         // see split_link.h
  const char* own_path;
  uint64_t stderr_device;  // what standard error was at the start
  uint64_t stderr_inode;
  Inherited inherited[24];
};

const Settings& settings();

// The test or fixture that the process is working for, or null. A child starts with its parent's. The text is never
// changed or freed, so it can be read without the lock.
extern constinit std::atomic<const char*> running_test;
inline constexpr char kRunningTestVariable[] = "CUVET_RUNNING_TEST";

}  // namespace cuvet::interposer
