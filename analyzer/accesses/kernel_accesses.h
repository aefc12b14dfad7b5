// The accesses of kernels: from their code where there is some, and else from built-in data or their signatures.
#pragma once

#include <variant>

#include "analyzer/accesses/access.h"
#include "analyzer/accesses/coverage.h"
#include "analyzer/accesses/footprints.h"
#include "analyzer/accesses/kernel_facts.h"

namespace cuvet::accesses {

// What a kernel may do with one word of its arguments, in any launch.
struct ArgumentUse {
  kernels::ParameterType type = kernels::ParameterType::kOther;
  std::optional<Evidence> evidence;  // of its accesses; nothing if it has none that are known
  bool may_write = false;
};

// What one launch does with one word of its arguments.
struct LaunchUse {
  enum class Followed : uint8_t { kUnknown, kNever, kYes };

  Followed followed = Followed::kUnknown;  // whether that very word is used as an address
  bool writes = false;
  bool surely_touches_block = false;  // also at an offset that depends on data, which is taken to stay inside
  bool has_known_bytes_in_block = false;
  bool misses_block = false;  // the kernel adds offsets that lead out of the block
};

class KernelAccesses {
 public:
  KernelAccesses(const trace::Definitions& definitions, KernelFacts& facts);

  // Null if nothing is known of the kernel's code.
  const kernels::KernelCode* code_of(uint32_t kernel);
  const ArgumentUse& use_of(uint32_t kernel, const Argument& argument);
  LaunchUse use_in_launch(const Operand& operand);

  struct Examined {
    Footprints::Shared footprint;     // may be null
    std::optional<Unchecked> reason;  // why it is not known which blocks the launch touches
  };
  // Call this once for each launch.
  Examined examine(const model::Step& step, const decode::Launch& launch);

  void add_touches(const Operand& operand, std::vector<Touch>& touches);
  // Two operands of kernels that have the same identity have the same touches.
  uint64_t identity_of(const Operand& operand);

 private:
  struct Kernel {
    std::variant<kernels::KernelCode, Unchecked> code;
    std::vector<std::optional<ArgumentUse>> uses;  // by word
  };

  Kernel& kernel_of(uint32_t id);
  ArgumentUse work_out_use(uint32_t kernel, const Argument& argument);
  void add_touches_from_code(const Operand& operand, std::vector<Touch>& touches);

  const trace::Definitions& definitions_;
  KernelFacts& facts_;
  std::vector<std::unique_ptr<Kernel>> kernels_;  // by id; 0 stands for all that are unknown
  Footprints footprints_;
};

// A hash of the launch's kernel, shape and arguments.
uint64_t identity_of_launch(const decode::Launch& launch);

// The word at this offset of the launch's arguments.
inline uint64_t word_at(const decode::Launch& launch, uint32_t offset) {
  return trace::read_as<uint64_t>(launch.arguments, offset / kernels::kWordBytes);
}

}  // namespace cuvet::accesses
