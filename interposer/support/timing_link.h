// The contract between the recorder and the library that talks to CUPTI. Each finds the other by one symbol.
#pragma once

#include <cstdint>

namespace cuvet::interposer {

// A recorded call; zeros if there is none.
struct CallTag {
  uint64_t enter;
  uint32_t thread;
};

// As in the trace; see trace::GpuSpan.
enum class SpanKind : uint8_t { kKernel = 0, kCopy = 1, kMemset = 2 };

struct Span {
  uint64_t start;
  uint64_t end;
  CallTag call;
  uint32_t device;
  SpanKind kind;
  const char* name;
};

// CUPTI numbers the runtime's functions, and a newer one has more of them than this build's header.
inline constexpr uint32_t kRuntimeFunctions = 1024;

struct RuntimeFailure {
  uint32_t function;
  const char* name;
  uint32_t result;
  uint64_t enter;
};

struct RecorderLink {
  bool wants_times;
  bool wants_runtime_calls;
  uint64_t (*now)();
  CallTag (*current_call)();
  void (*add_span)(const Span&);
  void (*add_runtime_failure)(const RuntimeFailure&);
  void (*note_gap)(const char* reason);  // in all that is wanted
  void (*note_missing_times)(const char* reason);
};

struct TimingLink {
  // Starts CUPTI, once the driver is initialised. If it returns false, it has given the reason to note_gap.
  bool (*start)(const RecorderLink&);
  // Leaves CUPTI to a profiler of the program's own.
  void (*give_way)();
};

inline constexpr char kTimingLinkSymbol[] = "cuvet_timing_link";

}  // namespace cuvet::interposer
