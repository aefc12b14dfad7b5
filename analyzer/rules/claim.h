// The part of an observation that outlives its process's trace: what is wrong, how bad it is and what it cost.
#pragma once

#include <optional>

#include "analyzer/model/object.h"
#include "analyzer/rules/facts.h"

namespace cuvet::rules {

struct Period {
  uint64_t start = 0;
  uint64_t end = 0;
};

// In nanoseconds, while a slow pattern went on. Both are 0 without --gpu-timing.
struct GpuUse {
  uint64_t watched = 0;
  uint64_t idle = 0;
};

// What a slow pattern cost. It is empty for other findings.
struct Cost {
  uint64_t nanoseconds = 0;  // in its calls, which may include waiting for useful work
  uint64_t saving = 0;       // an estimate of how many nanoseconds a fix would save
  bool saves_only_processor_time = false;
  std::vector<Period> periods;    // when it went on, in order
  int device = model::kNoDevice;  // and where
  GpuUse gpu;
};

// In nanoseconds, of one process or of several together.
struct RunTimes {
  uint64_t whole = 0;    // from the first call to the last
  uint64_t working = 0;  // without starting up and shutting down
};

// A bad address among a kernel's arguments, and why it got its grade.
struct ArgumentFacts {
  enum class Shape : uint8_t { kWholeParameter, kInStruct, kUnknownLayout };
  enum class Proof : uint8_t {
    kCodeReads,
    kCodeWrites,
    kFaultFollows,
    kWholeParameter,
    kOnlyAPointer,
    kOnlyInStruct,
    kOnlyAnInteger,
    kFrameworksSlot,
    kLibrarysSlot,
    kKnownOperand,
    kLiveWhenRecorded,
  };

  Shape shape = Shape::kWholeParameter;
  uint32_t parameter = 0;
  uint32_t offset = 0;  // within the parameter, or within all arguments if their layout is unknown
  uint64_t address = 0;
  std::optional<model::Name> block;
  uint64_t offset_in_block = 0;
  Proof proof = Proof::kWholeParameter;
};

// A library does this on purpose.
struct Excuse {
  std::string_view owner;
  std::string_view reason;
};

// A line of code that was being compiled. A finding points there when no line of the program itself is to blame.
struct CompiledLine {
  std::string file;
  uint32_t line = 0;
};

struct Claim {
  std::string_view rule;
  Severity severity = Severity::kError;
  std::string subject;  // keeps apart findings of one rule on one line, and is part of their fingerprint
  Facts facts;

  Cost cost;
  std::optional<uint64_t> bytes;  // how much memory it is about, if that can be added up
  std::optional<ArgumentFacts> argument;
  std::optional<Excuse> excuse;
  std::optional<CompiledLine> compiled_line;
  uint64_t later_failures = 0;  // calls that failed for the same reason, and are not reported themselves

  // Takes in the claim of another stack or process.
  void merge(const Claim& other);
  // `run` is that of the processes that had it.
  [[nodiscard]] Words words(RunTimes run) const;
};

inline double share(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

}  // namespace cuvet::rules
