// How many launches were checked, and why the others were not.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/kernels/problem.h"

namespace cuvet::accesses {

enum class Unchecked : uint8_t {
  kUnknownKernel,
  kNoParameterLayout,
  kNoCode,
  kCodeNotKept,
  kDamagedImage,
  kUnknownDevice,
  kNoDisassembler,
  kOldDisassembler,
  kDisassemblerFailed,
  kDisassemblerHung,
  kCodeNotUnderstood,
  kCodeTooComplex,
  kAddressEscapes,
  kTooManyShapes,
  kOrderUnknown,
};

struct UncheckedWords {
  std::string_view reason;
  std::string_view cure;  // empty if there is none
};
UncheckedWords words_for(Unchecked reason);
Unchecked unchecked_for(kernels::Reason reason);

struct Coverage {
  struct Gap {
    std::string kernel;  // its name for people
    Unchecked reason;
    uint64_t count;
  };

  uint64_t launches = 0;  // a kernel in a graph counts at each launch of the graph
  std::vector<Gap> gaps;  // the largest first

  [[nodiscard]] uint64_t unchecked() const;
  // Gaps of the same kernel and reason become one.
  void add(const Coverage& other);
};

}  // namespace cuvet::accesses
