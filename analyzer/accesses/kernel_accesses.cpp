#include "analyzer/accesses/kernel_accesses.h"

#include <algorithm>

#include "analyzer/model/combine.h"

namespace cuvet::accesses {
namespace {

using model::combine;

constexpr size_t kMaxCachedLaunches = 1 << 14;
constexpr size_t kWordSize = sizeof(uint64_t);

uint64_t hash_of(const decode::Launch& launch) {
  uint64_t hash = combine(launch.kernel, launch.arguments.size());
  for (size_t axis = 0; axis < 3; ++axis) hash = combine(hash, uint64_t{launch.grid[axis]} << 32 | launch.block[axis]);
  for (size_t word = 0; word * kWordSize < launch.arguments.size(); ++word)
    hash = combine(hash, trace::read_as<uint64_t>(launch.arguments, word));
  return hash;
}

}  // namespace

KernelAccesses::KernelAccesses(const trace::Definitions& definitions, KernelFacts& facts)
    : facts_(facts),
      has_layouts_(std::ranges::count(definitions.gaps, trace::GapKind::kNoParameterLayout, &trace::Gap::kind) == 0),
      kernels_(definitions.kernels.all().size() + 1) {}

KernelAccesses::Kernel& KernelAccesses::kernel_of(uint32_t id) {
  if (id >= kernels_.size()) id = 0;
  std::unique_ptr<Kernel>& kernel = kernels_[id];
  if (kernel == nullptr) {
    kernel = std::make_unique<Kernel>(!has_layouts_ ? Kernel{Unchecked::kNoParameterLayout}
                                      : id == 0     ? Kernel{Unchecked::kUnknownKernel}
                                                    : Kernel{facts_.code(id)});
  }
  return *kernel;
}

std::optional<Unchecked> KernelAccesses::why_no_code(uint32_t kernel) {
  const auto* reason = std::get_if<Unchecked>(&kernel_of(kernel).code);
  return reason != nullptr ? std::optional(*reason) : std::nullopt;
}

const ArgumentUse& KernelAccesses::use_of(uint32_t kernel, const Argument& argument) {
  auto& uses = kernel_of(kernel).uses;
  const size_t word = argument.offset / kWordSize;
  if (word >= uses.size()) uses.resize(word + 1);
  std::optional<ArgumentUse>& use = uses[word];
  return use ? *use : use.emplace(work_out_use(kernel, argument));
}

ArgumentUse KernelAccesses::work_out_use(uint32_t kernel, const Argument& argument) {
  ArgumentUse use;
  if (argument.is_whole_parameter) use.type = facts_.parameter_type(kernel, argument.parameter);
  if (argument.is_whole_parameter && use.type != kernels::ParameterType::kScalar) use.evidence = Evidence::kSignature;
  if (const auto* code = std::get_if<kernels::KernelCode>(&kernel_of(kernel).code)) {
    const kernels::WordUse word = code->use_of(argument.offset);
    use.is_partly_unknown = word.escapes || word.indexed;
    // Of an array that is indexed at run time, any one slot may be left over from an earlier launch.
    if (word.unused() || word.indexed) use.evidence.reset();
    if (word.unused()) use.followed = ArgumentUse::Followed::kNever;
    if (!word.indexed && (word.reads || word.writes || word.atomic)) {
      use.followed = ArgumentUse::Followed::kYes;
      use.evidence = Evidence::kCode;
      use.kind = word.writes || (word.atomic && word.reads) ? Kind::kWrite : word.atomic ? Kind::kAtomic : Kind::kRead;
    }
  }
  if (const std::optional<bool> writes = facts_.is_known_to_write(kernel, argument.offset)) {
    use.evidence = Evidence::kKnownKernel;
    use.kind = *writes ? Kind::kWrite : Kind::kRead;
  }
  return use;
}

void KernelAccesses::add_touches(const Operand& operand, std::vector<Touch>& touches) {
  const ArgumentUse& use = use_of(operand.actor->launch->kernel, operand.argument);
  if (use.evidence == Evidence::kCode) return add_touches_from_code(operand, use.kind, touches);
  const uint64_t address = operand.range.address;
  const Range rest_of_block{address, operand.block_end - address};
  if (use.evidence == Evidence::kKnownKernel)
    touches.push_back({Form::kKernel, use.kind, Evidence::kKnownKernel, {address, 1}, rest_of_block});
  if (use.evidence != Evidence::kSignature) return;
  touches.push_back({Form::kKernel, use.kind, Evidence::kSignature, {}, operand.block(), Doubt::kWhere});
  // The start of a block often comes with an offset. An address further in was probably made to be used as it is.
  if (address != operand.block_begin)
    touches.push_back({Form::kKernel, use.kind, Evidence::kSignature, {}, {address, 1}, Doubt::kHowFar});
}

void KernelAccesses::add_touches_from_code(const Operand& operand, Kind kind, std::vector<Touch>& touches) {
  const decode::Launch& launch = *operand.actor->launch;
  if (first_threads_.size() == kMaxCachedLaunches) first_threads_.clear();
  const auto [first_thread, is_new] = first_threads_.try_emplace(hash_of(launch));
  if (is_new) {
    const auto& code = std::get<kernels::KernelCode>(kernel_of(launch.kernel).code);
    first_thread->second = code.first_thread(std::as_bytes(launch.arguments), launch.grid, launch.block).touches;
  }
  bool has_signal = false;
  for (const kernels::KernelCode::Touch& each : first_thread->second) {
    if (each.word_offset != operand.argument.offset) continue;
    const bool is_signal = each.atomic && (each.reads || each.writes);
    const Range bytes{each.address, each.size};
    const Kind own_kind = each.writes ? Kind::kWrite : each.reads ? Kind::kRead : Kind::kAtomic;
    touches.push_back(
        {Form::kKernel, own_kind, Evidence::kCode, each.certain ? bytes : Range{}, bytes, Doubt::kWhether, is_signal});
    has_signal = has_signal || is_signal;
  }
  // Only the first thread was run. What the others touch lies somewhere in the block.
  touches.push_back({Form::kKernel, kind, Evidence::kCode, {}, operand.block(), Doubt::kWhere, has_signal});
}

uint64_t KernelAccesses::identity_of(const Operand& operand) {
  const decode::Launch& launch = *operand.actor->launch;
  const bool depends_on_arguments = use_of(launch.kernel, operand.argument).evidence == Evidence::kCode;
  const uint64_t of_launch = depends_on_arguments ? hash_of(launch) : combine(launch.kernel, operand.range.address);
  return combine(of_launch, operand.argument.offset);
}

}  // namespace cuvet::accesses
