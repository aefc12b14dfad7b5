// What grading needs to know beyond the calls: whose code made them, and how the run went.
#pragma once

#include "analyzer/rules/observation.h"

namespace cuvet::rules {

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

// The API in which the user wrote a call, and so in which advice should be given.
enum class Dialect : uint8_t { kDriver, kRuntime, kPyTorch, kCuPy };

// Who made a call.
struct Caller {
  // Of the first frame outside the runtime and whatever only passes calls on; kSystem if there is none.
  Party party = Party::kSystem;
  std::string_view owner;
  Party kernel_party = Party::kSystem;  // the same, also past the frames that only launch
  bool is_through_runtime = false;
  bool is_runtime_static = false;
  bool is_through_framework = false;
  std::string called_as;  // what the user wrote, such as cudaFree, if that is another name
  Dialect dialect = Dialect::kDriver;
  std::string operation;  // the framework's, such as mul_, if it is known

  // Of the frame that a finding would point at; nothing if there is none.
  std::optional<Party> line_party;
  // Equal for calls that point at the same line, and for calls that reach it by the same lines of the user's.
  uint64_t line = 0;
  uint64_t path = 0;
  // The user's innermost function, and whether a finding points past it, as it does past vendored code or a pool.
  std::string function;
  bool is_in_layer = false;

  [[nodiscard]] bool is_users() const { return party == Party::kUser || party == Party::kPackage; }
};

class Circumstances {
 public:
  virtual ~Circumstances() = default;

  virtual const Caller& caller_of(const model::Site& site) = 0;
  // Why the call's owner does this on purpose, if it does.
  virtual std::optional<Excuse> excuse_for(const Observation& observation) = 0;
  virtual GpuUse gpu_use_during(const Cost& cost) = 0;

  // Whether the program got by after something failed. The status of a server that is terminated, or of a worker that
  // leaves by _exit, is not known, so for those it counts that they went on working.
  [[nodiscard]] bool went_on_well(bool has_worked_since) const {
    return is_interim || (reached_exit ? ended_well : has_worked_since);
  }

  RunTimes run;
  bool reached_exit = false;  // the process ran its exit handlers, and the trace goes as far
  bool ended_well = false;    // and its status was 0
  bool lacks_calls = false;   // at unknown points of the trace
  bool is_interim = false;    // the process goes on, and will be judged again
};

}  // namespace cuvet::rules
