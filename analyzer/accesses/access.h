// Who touches which bytes, and how we know.
#pragma once

#include "analyzer/accesses/ranges.h"
#include "analyzer/model/step.h"

namespace cuvet::accesses {

// What sort of work the actor is. An allocation and a free count as writing their whole block.
enum class Form : uint8_t { kCopy, kMemset, kKernel, kAllocation, kFree };

enum class Kind : uint8_t { kRead, kWrite, kAtomic };

enum class Evidence : uint8_t {
  kArguments,    // the call's arguments say exactly what it touches
  kCode,         // the kernel's code was analyzed
  kKnownKernel,  // cuvet's data about well-known kernels
  kSignature,    // only that the kernel takes a pointer
};

// An 8-byte word among a kernel's arguments.
struct Argument {
  uint32_t offset = 0;  // in the packed arguments
  uint32_t parameter = 0;
  bool is_whole_parameter = false;  // and not a part of a struct
  bool is_variable = false;         // it is no word at all, but the module's variable whose number is `offset`
};

// A place where a piece of work names a block. Working out a kernel's accesses takes time, so operands are what is
// kept, until some rule needs to know the bytes.
struct Operand {
  std::shared_ptr<const model::Work> actor;
  Form form;
  bool may_write = false;
  Argument argument;  // of a kernel
  Range range;        // for a kernel, just the address that it was given
  uint64_t block_begin = 0;
  uint64_t block_end = 0;
  // Set if a library call declares it, in which case `range` is that operand's. The actor keeps it alive.
  const trace::DeclaredOperand* declared = nullptr;
  uint64_t launch_identity = 0;  // the same for launches that touch the same bytes; 0 if it is not worked out

  [[nodiscard]] Range block() const { return {block_begin, block_end - block_begin}; }
};

// What is known about the possible bytes of an access that has no certain ones.
enum class Doubt : uint8_t {
  kWhether,  // it touches all of them or none, depending on data
  kWhere,    // it touches some of them
  kHowFar,   // it probably begins at the first of them
};

// Which bytes are touched and in what way, whoever does it.
struct Touch {
  Form form;
  Kind kind;
  Evidence evidence;
  Range certain;   // can prove a bug
  Range possible;  // includes the certain bytes
  Doubt doubt = Doubt::kWhether;
  // A volatile, acquire or release access. That is how a running kernel talks to other work on purpose.
  bool is_signal = false;

  [[nodiscard]] bool writes() const { return kind != Kind::kRead; }
  // Whether it is unknown where in its possible bytes it lands.
  [[nodiscard]] bool is_vague() const { return certain.empty() && doubt == Doubt::kWhere; }
  // The bytes that it is compared by.
  [[nodiscard]] const Range& bytes() const { return certain.empty() ? possible : certain; }

  bool operator==(const Touch&) const = default;
};

struct Access : Touch {
  std::shared_ptr<const model::Work> actor;
};

// How sure it is that two accesses do harm if nothing orders them.
enum class Conflict : uint8_t { kNone, kLikely, kCertain };

Conflict conflict_of(const Touch& a, const Touch& b);

}  // namespace cuvet::accesses
