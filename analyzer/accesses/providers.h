// Finds the operands of any work, and works out their accesses. A new source of knowledge is added here.
#pragma once

#include "analyzer/accesses/kernel_accesses.h"
#include "analyzer/accesses/variables.h"
#include "analyzer/model/objects.h"

namespace cuvet::accesses {

Argument argument_of(const model::MemoryUse& use);
// The block that the word at this offset of the kernel's arguments points into, or null.
const model::Object* block_of_word(const model::Step& step, uint32_t offset);
// For a word among the arguments of the step's kernel. The word may point into a dead block, or into none.
Operand kernel_operand(const model::Step& step, const model::MemoryUse& use);
Operand whole_block(Form form, const model::Object& block, std::shared_ptr<const model::Work> actor);

class Providers {
 public:
  using BlockOperand = std::pair<const model::Object*, Operand>;

  Providers(const trace::Definitions& definitions, KernelFacts& facts)
      : kernels_(definitions, facts), variables_(definitions) {}

  // Adds the step's operands in live blocks. Returns the reason if they are not all that the step touches.
  std::optional<Unchecked> add_operands(const model::Step& step, const model::Objects& objects,
                                        std::vector<BlockOperand>& operands);

  void add_touches(const Operand& operand, std::vector<Touch>& touches);
  // Operands of the same identity have the same touches.
  uint64_t identity_of(const Operand& operand);

  KernelAccesses& kernels() { return kernels_; }
  // Of the step whose operands were added last. Null unless that is a launch whose footprint was worked out.
  [[nodiscard]] const KnownFootprint* footprint() const { return footprint_.get(); }
  Variables& variables() { return variables_; }

 private:
  std::optional<Unchecked> add_kernel_operands(const model::Step& step, const decode::Launch& launch,
                                               std::vector<BlockOperand>& operands);

  void add_variable_operands(const model::Step& step, const decode::Launch& launch,
                             std::vector<BlockOperand>& operands);

  KernelAccesses kernels_;
  Variables variables_;
  Footprints::Shared footprint_;
};

}  // namespace cuvet::accesses
