#include "analyzer/accesses/kernel_accesses.h"

#include <algorithm>
#include <cstring>

#include "analyzer/model/combine.h"

namespace cuvet::accesses {
namespace {

using model::combine;

constexpr size_t kWordSize = sizeof(uint64_t);

bool has_word(const kernels::Reach& reach, uint32_t offset) { return std::ranges::binary_search(reach.words, offset); }

Kind kind_of(const kernels::Reach& reach) {
  return reach.kind == kernels::Kind::kAtomic ? Kind::kAtomic : reach.writes() ? Kind::kWrite : Kind::kRead;
}

// Whether all the addresses that the reach may be based on lie in the operand's block.
bool stays_in_block(const kernels::Reach& reach, const Operand& operand) {
  if (operand.argument.is_variable) return reach.words.empty() && reach.symbols.size() == 1;
  return reach.symbols.empty() && std::ranges::all_of(reach.words, [&](uint32_t offset) {
           return word_at(*operand.actor->launch, offset) - operand.block_begin <=
                  operand.block_end - operand.block_begin;
         });
}

// Whether an access at an unknown address may lie in either of two live blocks.
bool is_ambiguous(const kernels::Reach& reach, const model::Step& step) {
  if (!reach.is_unbounded || reach.words.size() + reach.symbols.size() < 2) return false;
  const model::Object* only = nullptr;
  for (const model::MemoryUse& use : step.memory) {
    if (use.block == nullptr || !use.block->is_alive() || !has_word(reach, use.offset)) continue;
    if (!reach.symbols.empty() || (only != nullptr && only != use.block)) return true;
    only = use.block;
  }
  return false;
}

void add_touches_of(const kernels::Reach& reach, const Operand& operand, std::vector<Touch>& touches) {
  const bool is_signal =
      reach.follows_wait || reach.kind == kernels::Kind::kSignalRead || reach.kind == kernels::Kind::kSignalWrite;
  const auto add = [&](const Range& certain, const Range& possible, Doubt doubt) {
    if (overlap(possible, operand.block()))
      touches.push_back({Form::kKernel, kind_of(reach), Evidence::kCode, certain, possible, doubt, is_signal});
  };
  const auto placed = [&](kernels::Bytes bytes) {
    if (operand.argument.is_variable) bytes.address += operand.block_begin;
    return range_of(bytes);
  };
  for (const kernels::Bytes& bytes : reach.certain) add(placed(bytes), placed(bytes), Doubt::kWhether);
  add({}, placed(reach.first_conditional), Doubt::kWhether);
  if (reach.is_unbounded && stays_in_block(reach, operand)) return add({}, operand.block(), Doubt::kWhere);
  // Whatever the code would allow, a correct launch stays within the block.
  const Range possible = placed(reach.possible);
  const uint64_t begin = std::max(possible.address, operand.block_begin);
  const uint64_t end = std::min(end_of(possible), operand.block_end);
  if (begin < end) add({}, {begin, end - begin}, Doubt::kWhere);
}

}  // namespace

uint64_t identity_of_launch(const decode::Launch& launch) {
  uint64_t hash = combine(launch.kernel, launch.arguments.size());
  for (size_t axis = 0; axis < 3; ++axis) hash = combine(hash, uint64_t{launch.grid[axis]} << 32 | launch.block[axis]);
  for (size_t word = 0; word * kWordSize < launch.arguments.size(); ++word)
    hash = combine(hash, trace::read_as<uint64_t>(launch.arguments, word));
  return hash;
}

KernelAccesses::KernelAccesses(const trace::Definitions& definitions, KernelFacts& facts)
    : definitions_(definitions), facts_(facts) {}

KernelAccesses::Kernel& KernelAccesses::kernel_of(uint32_t id) {
  if (id >= kernels_.size()) kernels_.resize(definitions_.kernels.all().size() + 1);
  if (id >= kernels_.size()) id = 0;
  std::unique_ptr<Kernel>& kernel = kernels_[id];
  if (kernel != nullptr) return *kernel;
  const bool has_layouts =
      std::ranges::count(definitions_.gaps, trace::GapKind::kNoParameterLayout, &trace::Gap::kind) == 0;
  kernel = std::make_unique<Kernel>(Kernel{has_layouts ? Unchecked::kUnknownKernel : Unchecked::kNoParameterLayout});
  if (!has_layouts || id == 0) return *kernel;
  const kernels::Analysis analysis = facts_.code(id);
  if (const auto* problem = std::get_if<kernels::Problem>(&analysis)) kernel->code = unchecked_for(problem->reason);
  if (const auto* code = std::get_if<kernels::KernelCode>(&analysis)) kernel->code = *code;
  return *kernel;
}

const kernels::KernelCode* KernelAccesses::code_of(uint32_t kernel) {
  return std::get_if<kernels::KernelCode>(&kernel_of(kernel).code);
}

KernelAccesses::Examined KernelAccesses::examine(const model::Step& step, const decode::Launch& launch) {
  const kernels::KernelCode* code = code_of(launch.kernel);
  if (code == nullptr) return {nullptr, std::get<Unchecked>(kernel_of(launch.kernel).code)};
  Footprints::Shared footprint = footprints_.if_affordable(*code, launch);
  if (footprint == nullptr) return {nullptr, Unchecked::kTooManyShapes};
  const bool is_lost =
      footprint->reads_elsewhere || footprint->writes_elsewhere ||
      std::ranges::any_of(footprint->reaches, [&](const auto& reach) { return is_ambiguous(reach, step); });
  return {std::move(footprint), is_lost ? std::optional(Unchecked::kAddressEscapes) : std::nullopt};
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
  const bool is_declared_address = argument.is_whole_parameter && use.type != kernels::ParameterType::kScalar;
  if (const kernels::KernelCode* code = code_of(kernel)) {
    const kernels::WordUse word = code->use_of(argument.offset);
    if (word.escapes && is_declared_address) use.evidence = Evidence::kSignature;
    if (word.reads || word.writes || word.atomic) use.evidence = Evidence::kCode;
    use.may_write = word.writes || word.atomic;
  } else if (const std::optional<bool> writes = facts_.is_known_to_write(kernel, argument.offset)) {
    use.evidence = Evidence::kKnownKernel;
    use.may_write = *writes;
  } else if (is_declared_address) {
    use.evidence = Evidence::kSignature;
  }
  return use;
}

LaunchUse KernelAccesses::use_in_launch(const Operand& operand) {
  using Followed = LaunchUse::Followed;
  const decode::Launch& launch = *operand.actor->launch;
  const kernels::KernelCode* code = code_of(launch.kernel);
  if (code == nullptr) return {};
  const kernels::WordUse word = code->use_of(operand.argument.offset);
  if (word.unused()) return {Followed::kNever};

  // A footprint does not follow a word that is too small to look like an address, so such a word is moved up.
  const uint64_t shift = kernels::may_be_address(operand.range.address) ? 0 : uint64_t{1} << 46;
  std::vector<uint8_t> arguments(launch.arguments.begin(), launch.arguments.end());
  const uint64_t moved_word = operand.range.address + shift;
  std::memcpy(&arguments[operand.argument.offset], &moved_word, sizeof moved_word);
  decode::Launch moved = launch;
  moved.arguments = arguments;
  Range block = operand.block();
  if (block.address != 0) block.address += shift;

  const Footprints::Shared footprint = footprints_.of(*code, moved);
  LaunchUse use{word.escapes ? Followed::kUnknown : Followed::kNever};
  bool may_touch_block = false;
  for (const kernels::Reach& reach : footprint->reaches) {
    if (!has_word(reach, operand.argument.offset)) continue;
    const auto is_inside = [&](const kernels::Bytes& bytes) { return overlap(range_of(bytes), block); };
    const bool is_certain = std::ranges::any_of(reach.certain, is_inside);
    may_touch_block = may_touch_block || is_certain || is_inside(reach.possible) || reach.is_unbounded;
    if (reach.words.size() + reach.symbols.size() == 1) {
      use.followed = Followed::kYes;
      use.writes = use.writes || reach.writes();
      use.has_known_bytes_in_block = use.has_known_bytes_in_block || is_certain;
      use.surely_touches_block = use.surely_touches_block || is_certain ||
                                 (reach.certain.empty() && reach.is_unbounded && reach.surely_happens);
    } else if (use.followed == Followed::kNever) {
      use.followed = Followed::kUnknown;
    }
  }
  use.misses_block = use.followed == Followed::kYes && !may_touch_block;
  if (use.followed == Followed::kNever && word.indexed && (footprint->reads_elsewhere || footprint->writes_elsewhere))
    return {};
  return use;
}

void KernelAccesses::add_touches(const Operand& operand, std::vector<Touch>& touches) {
  const decode::Launch& launch = *operand.actor->launch;
  if (operand.argument.is_variable) return add_touches_from_code(operand, touches);
  const ArgumentUse& use = use_of(launch.kernel, operand.argument);
  if (use.evidence == Evidence::kCode) return add_touches_from_code(operand, touches);
  // A pointer that the code only stores is followed only if the code also reads pointers from memory.
  if (const kernels::KernelCode* code = code_of(launch.kernel)) {
    const Footprints::Shared footprint = footprints_.of(*code, launch);
    if (!footprint->reads_elsewhere && !footprint->writes_elsewhere) return;
  }
  const Kind kind = use.may_write ? Kind::kWrite : Kind::kRead;
  const uint64_t address = operand.range.address;
  const Range rest_of_block{address, operand.block_end - address};
  if (use.evidence == Evidence::kKnownKernel)
    touches.push_back({Form::kKernel, kind, Evidence::kKnownKernel, {address, 1}, rest_of_block});
  if (use.evidence != Evidence::kSignature) return;
  touches.push_back({Form::kKernel, kind, Evidence::kSignature, {}, operand.block(), Doubt::kWhere});
  // The start of a block often comes with an offset. An address further in was probably made to be used as it is.
  if (address != operand.block_begin)
    touches.push_back({Form::kKernel, kind, Evidence::kSignature, {}, {address, 1}, Doubt::kHowFar});
}

void KernelAccesses::add_touches_from_code(const Operand& operand, std::vector<Touch>& touches) {
  const decode::Launch& launch = *operand.actor->launch;
  const kernels::KernelCode& code = *code_of(launch.kernel);
  const Footprints::Shared footprint = footprints_.of(code, launch);
  for (const kernels::Reach& reach : footprint->reaches) {
    const bool is_own =
        operand.argument.is_variable
            ? reach.words.empty() && reach.symbols == std::vector{code.symbols()[operand.argument.offset]}
            : has_word(reach, operand.argument.offset);
    if (is_own) add_touches_of(reach, operand, touches);
  }
}

uint64_t KernelAccesses::identity_of(const Operand& operand) {
  const decode::Launch& launch = *operand.actor->launch;
  uint64_t of_launch = combine(launch.kernel, operand.range.address);
  if (code_of(launch.kernel) != nullptr)
    of_launch = combine(of_launch, operand.launch_identity != 0 ? operand.launch_identity : identity_of_launch(launch));
  return combine(of_launch, uint64_t{operand.argument.offset} * 2 + (operand.argument.is_variable ? 1 : 0));
}

}  // namespace cuvet::accesses
