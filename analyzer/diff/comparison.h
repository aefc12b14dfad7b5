// The result of `cuvet diff`, from which both the text and the JSON output are made.
#pragma once

#include <array>

#include "analyzer/findings/report.h"

namespace cuvet::diff {

template <class T>
using Both = std::array<T, 2>;

struct Difference {
  std::string kind;  // output, input, host-write, argument, result, extra or calls
  std::string message;
  std::string help;
  Both<std::optional<findings::Place>> places;
  std::string kernel;  // the shortened name, for display
  std::string symbol;

  struct Location {
    std::optional<uint32_t> parameter;
    uint32_t parameter_offset = 0;  // the pointer's offset within a struct parameter
    uint64_t address = 0;           // in the first run
    uint64_t offset = 0;            // the first differing byte lies in the `size` bytes from here
    uint64_t size = 0;
  };
  std::optional<Location> buffer;

  std::string code;  // same, different or unknown; empty if no kernel is blamed
  std::vector<std::string> details;
  std::optional<findings::Place> first_use;  // of an input that differs
  std::vector<std::string> racecheck;        // the words of a command
};

struct Count {
  std::string call;
  Both<uint64_t> counts;
};

struct ProcessComparison {
  std::string name;
  std::optional<Difference> difference;
  Both<uint64_t> launches{};
  Both<uint64_t> peak_memory{};
  uint64_t compared_launches = 0;
  std::vector<Count> counts;  // those that differ, the largest difference first
};

struct Comparison {
  bool has_hashes = false;
  bool diverges = false;
  std::vector<ProcessComparison> processes;
  std::vector<std::string> remarks;
};

// Throws trace::Error if the traces cannot be compared. Kernels that match a pattern in `ignored` are skipped.
Comparison compare(const trace::Trace& a, const trace::Trace& b, const std::vector<std::string>& ignored);

}  // namespace cuvet::diff
