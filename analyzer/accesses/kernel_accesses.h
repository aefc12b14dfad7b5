// The accesses of kernels: from their code where there is some, and else from built-in data or their signatures.
#pragma once

#include <unordered_map>

#include "analyzer/accesses/access.h"
#include "analyzer/accesses/kernel_facts.h"

namespace cuvet::accesses {

// What a kernel does with one word of its arguments, in any launch.
struct ArgumentUse {
  enum class Followed : uint8_t { kUnknown, kNever, kYes };

  Followed followed = Followed::kUnknown;  // whether the kernel's code uses that very word as an address
  bool is_partly_unknown = false;          // the code may also do with it what the analysis cannot see
  kernels::ParameterType type = kernels::ParameterType::kOther;
  std::optional<Evidence> evidence;  // of its accesses; nothing if it has none that are known
  Kind kind = Kind::kRead;           // the most harmful kind among them
};

class KernelAccesses {
 public:
  KernelAccesses(const trace::Definitions& definitions, KernelFacts& facts);

  // Why nothing is known of the kernel's code, if that is so.
  std::optional<Unchecked> why_no_code(uint32_t kernel);
  const ArgumentUse& use_of(uint32_t kernel, const Argument& argument);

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
  void add_touches_from_code(const Operand& operand, Kind kind, std::vector<Touch>& touches);

  KernelFacts& facts_;
  bool has_layouts_;
  std::vector<std::unique_ptr<Kernel>> kernels_;  // by id; 0 stands for all that are unknown
  // Steady work repeats its launches, so this saves most runs of the first thread. It is only a cache.
  std::unordered_map<uint64_t, std::vector<kernels::KernelCode::Touch>> first_threads_;
};

}  // namespace cuvet::accesses
