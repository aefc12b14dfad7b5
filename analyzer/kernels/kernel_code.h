// What the analysis keeps of a kernel, whether it came from PTX or from machine code.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "analyzer/kernels/footprint.h"
#include "analyzer/kernels/images/cubin.h"
#include "analyzer/kernels/problem.h"

namespace cuvet::kernels {

// What some launch of the kernel may do with one word of its arguments.
struct WordUse {
  // Some instruction accesses an address that may be based on the word. Atomic operations and volatile, relaxed,
  // acquire and release accesses are `atomic` and nothing else.
  bool reads = false;
  bool writes = false;
  bool atomic = false;
  bool escapes = false;  // it is stored to memory, or passed to a call that is not followed
  bool indexed = false;  // it may be picked by an index that is known only at run time

  [[nodiscard]] bool unused() const { return !reads && !writes && !atomic && !escapes; }
  bool operator==(const WordUse&) const = default;
};

struct ParameterSlot {
  uint32_t offset;
  uint32_t size;

  bool operator==(const ParameterSlot&) const = default;
};

class KernelCode;
using Analysis = std::variant<KernelCode, Problem>;

// Cheap to copy, and independent of the code that it was made from.
class KernelCode {
 public:
  // `driver_layout` is what cuFuncGetParamInfo reports. It is needed only for a parameter that is aligned to over 16
  // bytes, such as a tensor map, whose offset depends on the GPU.
  static Analysis from_ptx(std::string_view ptx, std::string_view kernel_name,
                           std::span<const ParameterSlot> driver_layout = {});
  // `listing` is what nvdisasm printed for the kernel's instructions, which began at `start` in its input.
  static Analysis from_machine_code(const MachineCode& code, std::string_view listing, uint64_t start);

  // Gives nothing for bytes that are damaged, or that a later version wrote.
  static std::optional<KernelCode> load(std::string_view bytes);
  [[nodiscard]] std::string save() const;

  // The use of the 8-byte word at this offset of the packed arguments.
  [[nodiscard]] WordUse use_of(uint32_t offset) const;
  // Whether it has a trap or an assertion.
  [[nodiscard]] bool can_trap() const {
    return std::ranges::count(content_->program.instructions, Op::kTrap, &Instruction::op) != 0;
  }
  [[nodiscard]] const std::vector<std::string>& symbols() const { return content_->program.symbols; }
  [[nodiscard]] Footprint footprint(const Launch& launch) const { return find_footprint(content_->program, launch); }

 private:
  struct Content {
    std::vector<WordUse> uses;
    Program program;
  };

  explicit KernelCode(Content content) : content_(std::make_shared<const Content>(std::move(content))) {}
  static KernelCode analyze(Program program, uint32_t parameter_bytes);

  std::shared_ptr<const Content> content_;
};

}  // namespace cuvet::kernels
