// The result of a check. Every output format renders this one value.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/rules/observation.h"
#include "analyzer/symbols/program_files.h"

namespace cuvet::findings {

using rules::Severity;
std::string_view name_of(Severity severity);

// Whose code a frame is.
enum class Party : uint8_t {
  kSystem,     // the C library, Python itself
  kRuntime,    // the CUDA runtime
  kConduit,    // passes calls on for its caller: bindings, headers, generated stubs
  kNvidia,     // one of NVIDIA's libraries
  kFramework,  // a framework that cuvet knows
  kPackage,    // any other installed package
  kUser,
};

struct Frame {
  std::string function;  // for people; empty if unknown
  std::string symbol;    // as the linker knows it
  std::string file;
  uint32_t line = 0;
  std::string module;
  uint64_t offset = 0;
  bool is_python = false;
  bool is_inferred = false;  // a Python frame of the thread that waits for this one
  Party party = Party::kUser;
  std::string_view owner;  // the name of the library or framework
};

struct CallInfo {
  std::string function;
  std::string called_as;  // what the user wrote, such as cudaFree, if that is another name
  std::string result;     // empty if it did not return
  uint64_t index = 0;
  uint64_t time = 0;
  size_t process = 0;  // an index into the summary's processes
  uint64_t pid = 0;
  uint32_t thread = 0;  // counted from 1
  uint64_t thread_id = 0;
  std::string thread_name;
};

// A call with its stack, innermost frame first.
struct Place {
  CallInfo call;
  std::vector<Frame> stack;
  std::optional<size_t> location;  // the user's own frame
  symbols::SourceLines source;     // around it

  [[nodiscard]] const Frame* frame() const { return location ? &stack[*location] : nullptr; }
};

struct RelatedPlace {
  std::string about;
  std::string verb;
  Place place;
};

// In nanoseconds, while a slow pattern went on. Both are 0 without --gpu-timing.
struct GpuUse {
  uint64_t watched = 0;
  uint64_t idle = 0;
};

struct Finding {
  std::string rule;
  Severity severity = Severity::kError;
  std::string message;
  std::string help;
  std::string subject;
  std::string fingerprint;
  uint64_t count = 0;
  uint64_t nanoseconds = 0;
  Place place;
  std::vector<std::string> details;
  std::vector<RelatedPlace> related;
  std::vector<size_t> processes;  // all that had it
  std::optional<rules::Leaked> leaked;
  std::vector<std::string> ranges;  // the NVTX ranges around its first call, outermost first
  // Of a slow pattern:
  std::vector<rules::Period> periods;
  int device = model::kNoDevice;
  double share_of_run = 0;
  GpuUse gpu;
};

struct Gpu {
  int device = 0;
  std::string name;
  std::string uuid;
  std::string visible_as;  // its entry in CUDA_VISIBLE_DEVICES
};

struct ProcessSummary {
  uint64_t pid = 0;
  std::string host;
  std::string rank;
  std::string command;
  std::vector<Gpu> gpus;
  uint64_t calls = 0;
  uint64_t nanoseconds = 0;  // from its first call to its last
  bool is_simulated = false;
  bool needs_gpu = false;  // it uses the CUDA runtime, which does not start on the simulated driver
  bool is_running = false;
  bool is_complete = true;
  bool lacks_calls = false;  // at unknown points, not only at its end
  bool is_checked_for_leaks = true;
  bool has_kernel_arguments = true;
  std::vector<std::string> remarks;  // what is missing and what was not checked
  std::vector<Place> unfinished;     // calls that had not returned
  std::vector<Place> polling;        // queries that a thread keeps making
};

struct Summary {
  uint64_t errors = 0;
  uint64_t warnings = 0;
  uint64_t notes = 0;
  uint64_t suppressed = 0;
  uint64_t calls = 0;
  bool is_complete = true;
  std::vector<ProcessSummary> processes;
  std::vector<std::string> remarks;  // about the whole run
};

struct Report {
  std::vector<Finding> findings;  // the most severe first
  Summary summary;

  // Counts the findings of each severity into the summary.
  void recount();
};

}  // namespace cuvet::findings
