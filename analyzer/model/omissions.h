// What the model knows that it could not follow. Each omission can hide a bug, so the summary names it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace cuvet::model {

enum class Omission : uint8_t {
  // Counted for each launch of a graph.
  kGraphTooDeep,
  kGraphTooLarge,
  kUnknownNode,
  kUnknownEdges,
  kDeviceUpdatableNode,
  // Counted for each call.
  kUnknownGraph,
  kDeviceLaunch,
  kDecompression,
  kTooManyWaits,
  // Counted for each use, and for each stream.
  kForgottenObject,
  kTooManyStreams,
  // Nothing is missing from the trace here. The program can synchronize in a way that no call shows.
  kHostNode,
  kUnseenSignal,
};

inline bool makes_trace_incomplete(Omission reason) { return reason < Omission::kHostNode; }

class Omissions {
 public:
  void add(Omission reason, uint64_t count = 1) {
    if (count != 0) counts_[reason] += count;
  }
  [[nodiscard]] const std::map<Omission, uint64_t>& counts() const { return counts_; }

 private:
  std::map<Omission, uint64_t> counts_;
};

// Says what was not checked and why, as a clause.
std::string describe(Omission reason, uint64_t count);

}  // namespace cuvet::model
