// Finds where the data of two aligned runs first differs, and why.
#pragma once

#include <functional>

#include "analyzer/diff/run.h"

namespace cuvet::diff {

struct Pair {
  const Event* a = nullptr;
  const Event* b = nullptr;
  explicit operator bool() const { return a != nullptr; }
};

// A page of one of the buffers of an event in the first run.
struct Spot {
  const Buffer* buffer = nullptr;
  size_t page = 0;
};

struct Divergence {
  enum class Kind : uint8_t {
    kOutput,     // a launch makes different output from the same inputs
    kInput,      // a copy or memset brings different data in
    kHostWrite,  // a launch is given different data in memory that the host writes directly
    kArgument,   // a launch is given another number or shape, and its output differs
    kResult,     // a copy to the host reads different data of unknown origin
    kExtra,      // the input of a launch or copy comes from work that only one run does; the other side of `at` is null
  };
  Kind kind;
  Pair at;
  Spot spot;
  Pair user;                          // the first launch that receives the differing data
  std::vector<uint32_t> other_words;  // offsets of argument words that differ and may only be padding
  std::optional<uint32_t> parameter;  // the number that differs
  bool has_stale_memory = false;      // its input differs, but no recorded call explains why
  bool is_unconfirmed = false;        // only leftover data may differ, and no later result did
  std::vector<const Event*> lead_up;  // other extra launches that come just before an extra one
};

// `partners` is the result of align(). Launches for which `is_ignored` is true are skipped.
std::optional<Divergence> find_divergence(const Run& a, const Run& b, std::span<const Event* const> partners,
                                          const std::function<bool(const Event&)>& is_ignored);

}  // namespace cuvet::diff
