#include "analyzer/accesses/providers.h"

#include <algorithm>

#include "analyzer/accesses/library_accesses.h"
#include "analyzer/model/combine.h"

namespace cuvet::accesses {
namespace {

using model::MemoryUse;
using model::Object;
using model::Step;

bool is_live(const Object* block) { return block != nullptr && block->is_alive(); }

void add_transfer_operands(const Step& step, const decode::Transfer& transfer,
                           std::vector<Providers::BlockOperand>& operands) {
  const Form form = transfer.form == decode::Transfer::Form::kMemset ? Form::kMemset : Form::kCopy;
  for (const MemoryUse& use : step.memory) {
    if (!is_live(use.block) || use.range->access == decode::Access::kNone) continue;
    const bool writes = use.range->access == decode::Access::kWrite;
    operands.emplace_back(use.block,
                          Operand{step.work(), form, writes, {}, *use.range, use.block->handle, use.block->end()});
  }
}

// cuMemFree waits for the device unless the memory is from a pool. cuMemFreeAsync never waits, whatever the memory.
bool frees_without_waiting(const Step& step) {
  const Object* block = step.target;
  return is_live(block) && step.call->succeeded() && !step.is_captured &&
         (step.queue != nullptr || block->memory == model::MemoryKind::kPool ||
          block->memory == model::MemoryKind::kGraph);
}

}  // namespace

Argument argument_of(const MemoryUse& use) { return {use.offset, use.parameter, use.is_whole_parameter}; }

const Object* block_of_word(const Step& step, uint32_t offset) {
  const auto use = std::ranges::lower_bound(step.memory, offset, {}, &MemoryUse::offset);
  return use == step.memory.end() || use->offset != offset ? nullptr : use->block;
}

Operand kernel_operand(const Step& step, const MemoryUse& use) {
  return {.actor = step.work(),
          .form = Form::kKernel,
          .argument = argument_of(use),
          .range = {use.address, 1},
          .block_begin = use.block != nullptr ? use.block->handle : 0,
          .block_end = use.block != nullptr ? use.block->end() : UINT64_MAX};
}

Operand whole_block(Form form, const Object& block, std::shared_ptr<const model::Work> actor) {
  return {std::move(actor), form, true, {}, {block.handle, block.end() - block.handle}, block.handle, block.end()};
}

std::optional<Unchecked> Providers::add_operands(const Step& step, const model::Objects& objects,
                                                 std::vector<BlockOperand>& operands) {
  footprint_ = nullptr;
  if (step.as<decode::Free>() != nullptr && frees_without_waiting(step))
    operands.emplace_back(step.target, whole_block(Form::kFree, *step.target, step.work()));
  for (const Object* mapping : step.call->succeeded() ? step.unmapped : std::span<const Object* const>())
    operands.emplace_back(mapping, whole_block(Form::kFree, *mapping, step.work()));
  if (step.queue == nullptr) return std::nullopt;
  if (step.as<decode::Launch>() != nullptr ? add_declared_operands(step, objects, operands)
                                           : runs_beside_its_call(step))
    return std::nullopt;
  if (const auto* launch = step.as<decode::Launch>()) return add_kernel_operands(step, *launch, operands);
  if (const auto* transfer = step.as<decode::Transfer>()) add_transfer_operands(step, *transfer, operands);
  return std::nullopt;
}

std::optional<Unchecked> Providers::add_kernel_operands(const Step& step, const decode::Launch& launch,
                                                        std::vector<BlockOperand>& operands) {
  auto [footprint, reason] = kernels_.examine(step, launch);
  footprint_ = std::move(footprint);
  const uint64_t identity = footprint_ != nullptr ? footprint_->identity : identity_of_launch(launch);
  for (const MemoryUse& use : step.memory) {
    if (!is_live(use.block)) continue;
    const ArgumentUse& known = kernels_.use_of(launch.kernel, argument_of(use));
    const bool is_exact = footprint_ != nullptr && known.evidence == Evidence::kCode;
    if (!known.evidence || (is_exact && footprint_->use_of(use.offset) == KnownFootprint::Use::kNone)) continue;
    Operand& operand = operands.emplace_back(use.block, kernel_operand(step, use)).second;
    operand.may_write = is_exact ? footprint_->use_of(use.offset) == KnownFootprint::Use::kWrites : known.may_write;
    operand.launch_identity = identity;
  }
  if (footprint_ != nullptr && !variables_.empty()) add_variable_operands(step, launch, operands);
  return reason;
}

void Providers::add_variable_operands(const Step& step, const decode::Launch& launch,
                                      std::vector<BlockOperand>& operands) {
  const std::vector<std::string>& symbols = kernels_.code_of(launch.kernel)->symbols();
  for (uint32_t number = 0; number < symbols.size(); ++number) {
    const Object* block = variables_.find(step, launch.kernel, symbols[number]);
    if (block == nullptr) continue;
    Operand operand = whole_block(Form::kKernel, *block, step.work());
    operand.argument = {.offset = number, .is_variable = true};
    operand.may_write = std::ranges::any_of(footprint_->reaches, [&](const kernels::Reach& reach) {
      return reach.writes() && std::ranges::count(reach.symbols, symbols[number]) != 0;
    });
    operands.emplace_back(block, std::move(operand));
  }
}

void Providers::add_touches(const Operand& operand, std::vector<Touch>& touches) {
  if (operand.declared != nullptr) return touches.push_back(touch_of_declared(operand));
  if (operand.form == Form::kKernel) return kernels_.add_touches(operand, touches);
  const Kind kind = operand.may_write ? Kind::kWrite : Kind::kRead;
  touches.push_back({operand.form, kind, Evidence::kArguments, operand.range, operand.range});
}

uint64_t Providers::identity_of(const Operand& operand) {
  if (operand.form == Form::kKernel && operand.declared == nullptr) return kernels_.identity_of(operand);
  const Range& range = operand.range;
  auto identity = static_cast<uint64_t>(operand.form);
  if (operand.declared != nullptr)
    identity = model::combine(identity, static_cast<uint64_t>(operand.declared->certainty));
  for (const uint64_t part : {range.address, range.width, range.rows, range.pitch, range.layers, range.layer_pitch})
    identity = model::combine(identity, part);
  return identity;
}

}  // namespace cuvet::accesses
