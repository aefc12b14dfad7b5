#include "analyzer/rules/arguments.h"

#include <algorithm>

namespace cuvet::rules {
namespace {

using Proof = ArgumentFacts::Proof;
using kernels::ParameterType;

struct Grade {
  Severity severity;
  Proof proof;
};

// What is known of one word in one launch.
struct WordEvidence {
  ParameterType type = ParameterType::kOther;
  bool is_unused = false;
  bool is_dereferenced = false;  // that very word, not one slot of an array
  bool is_surely_touched = false;
  bool points_elsewhere = false;  // the kernel adds an offset that leaves the bad block
  Proof deed = Proof::kCodeReads;
};

bool is_end_of_usable_block(const model::Model& model, const Step& step, uint64_t address) {
  const Object* before = model.objects().block_at(address - 1);
  return before != nullptr && before->is_alive() && before->end() == address &&
         (step.context == nullptr || model.can_access(*step.context, *before));
}

WordEvidence evidence_for(const accesses::Operand& operand, accesses::Providers& providers) {
  using Followed = accesses::LaunchUse::Followed;
  const accesses::LaunchUse use = providers.kernels().use_in_launch(operand);
  return {providers.kernels().use_of(operand.actor->launch->kernel, operand.argument).type,
          use.followed == Followed::kNever,
          use.followed == Followed::kYes,
          use.surely_touches_block,
          use.misses_block,
          use.writes ? Proof::kCodeWrites : Proof::kCodeReads};
}

// Host addresses lie in the padding of many structs, and the driver cannot miss a real use, so the bar is higher.
std::optional<Grade> grade_host_address(const BadArgument& bad, Party party, accesses::Providers& providers) {
  const bool is_whole_parameter = bad.operand.argument.is_whole_parameter;
  if (party != Party::kUser && !(bad.fault_follows && is_whole_parameter)) return std::nullopt;
  const WordEvidence evidence = evidence_for(bad.operand, providers);
  if (evidence.is_surely_touched) return Grade{Severity::kError, evidence.deed};
  if (evidence.is_dereferenced) return Grade{bad.fault_follows ? Severity::kError : Severity::kWarning, evidence.deed};
  if (evidence.is_unused || !is_whole_parameter || evidence.type == ParameterType::kScalar) return std::nullopt;
  if (bad.fault_follows) return Grade{Severity::kError, Proof::kFaultFollows};
  if (evidence.type != ParameterType::kPointer && evidence.type != ParameterType::kPointerToConst) return std::nullopt;
  return Grade{Severity::kWarning, Proof::kOnlyAPointer};
}

std::optional<Grade> grade_block_address(const BadArgument& bad, Party party, accesses::Providers& providers) {
  const WordEvidence evidence = evidence_for(bad.operand, providers);
  if (evidence.is_unused || (bad.is_end_of_usable_block && !evidence.is_surely_touched)) return std::nullopt;
  if (bad.fault_follows)
    return Grade{Severity::kError, evidence.is_dereferenced ? evidence.deed : Proof::kFaultFollows};
  if (evidence.points_elsewhere) return std::nullopt;
  if (party == Party::kNvidia) return Grade{Severity::kNote, Proof::kLibrarysSlot};
  const bool is_frameworks = party != Party::kUser && party != Party::kPackage;
  if (evidence.is_surely_touched || (evidence.is_dereferenced && !is_frameworks))
    return Grade{Severity::kError, evidence.deed};
  if (is_frameworks) return Grade{Severity::kNote, Proof::kFrameworksSlot};
  if (!bad.operand.argument.is_whole_parameter) return Grade{Severity::kWarning, Proof::kOnlyInStruct};
  if (evidence.type == ParameterType::kScalar) return Grade{Severity::kWarning, Proof::kOnlyAnInteger};
  return Grade{Severity::kError, Proof::kWholeParameter};
}

}  // namespace

uint64_t argument_variant(const model::Model& model, accesses::Stage& stage, const Step& step, const MemoryUse& use) {
  const auto* launch = step.as<decode::Launch>();
  if (use.range != nullptr || launch == nullptr) return 0;
  const bool is_end =
      use.block != nullptr && use.address == use.block->handle && is_end_of_usable_block(model, step, use.address);
  // A launch that does not use the word must not hide a later one that does.
  const accesses::KnownFootprint* footprint = stage.providers().footprint();
  const bool is_used = footprint != nullptr && footprint->use_of(use.offset) != accesses::KnownFootprint::Use::kNone;
  return uint64_t{launch->kernel} << 22 | uint64_t{use.offset} << 3 | (is_used ? 4 : 0) | (is_end ? 3 : 1);
}

void add_argument(Observation& observation, const model::Model& model, const Step& step, const MemoryUse& use) {
  const auto* launch = step.as<decode::Launch>();
  if (use.range != nullptr || launch == nullptr) return;
  observation.bad_argument = {accesses::kernel_operand(step, use), is_end_of_usable_block(model, step, use.address)};
  ArgumentFacts& facts = observation.claim.argument.emplace();
  const auto& parameters = model.definitions().kernels[launch->kernel].parameters;
  facts.shape = parameters.empty()       ? ArgumentFacts::Shape::kUnknownLayout
                : use.is_whole_parameter ? ArgumentFacts::Shape::kWholeParameter
                                         : ArgumentFacts::Shape::kInStruct;
  facts.parameter = use.parameter;
  facts.offset = use.offset - (parameters.empty() ? 0 : parameters[use.parameter].offset);
  facts.address = use.address;
  if (use.block == nullptr) return;
  facts.block = use.block->name;
  facts.offset_in_block = use.address - use.block->handle;
}

void note_latest(Observation& observation, const Step& step) {
  if (observation.bad_argument) observation.bad_argument->latest = step.epoch;
}

void grade_argument(Observation& observation, accesses::Providers& providers, Circumstances& circumstances) {
  if (!observation.bad_argument || !observation.claim.argument) return;
  const BadArgument& bad = *observation.bad_argument;
  ArgumentFacts& facts = *observation.claim.argument;
  const model::Work& work = *bad.operand.actor;
  const Party party = circumstances.caller_of(work.node ? work.node : work.site).kernel_party;
  const std::optional<Grade> grade =
      facts.block ? grade_block_address(bad, party, providers) : grade_host_address(bad, party, providers);
  if (!grade) return observation.dismiss();
  observation.claim.severity = grade->severity;
  facts.proof = grade->proof;
}

std::string position_text(const ArgumentFacts& argument) {
  std::string place = fmt::format("parameter {}", argument.parameter + 1);
  if (argument.shape == ArgumentFacts::Shape::kUnknownLayout)
    place = fmt::format("the word at byte {} of the arguments", argument.offset);
  if (argument.shape == ArgumentFacts::Shape::kInStruct)
    place = fmt::format("the word at byte {} of {}, a struct,", argument.offset, place);
  std::string text = fmt::format("{} is {:#x}", place, argument.address);
  if (!argument.block) return text;
  text += argument.offset_in_block == 0 ? ", the start of "
                                        : fmt::format(", {} into ", counted(argument.offset_in_block, "byte"));
  return text + short_name(*argument.block);
}

std::string_view proof_text(Proof proof) {
  switch (proof) {
    case Proof::kCodeReads: return "the kernel's code reads through it";
    case Proof::kCodeWrites: return "the kernel's code writes through it";
    case Proof::kFaultFollows: return "a device fault follows";
    case Proof::kWholeParameter: return "it is a whole parameter of your kernel";
    case Proof::kOnlyAPointer: return "the parameter is a pointer, but it is not known whether the kernel follows it";
    case Proof::kOnlyInStruct: return "it is not known whether the kernel uses this part of the struct";
    case Proof::kOnlyAnInteger:
      return "the parameter is an integer, and it is not known whether the kernel uses it as an address";
    case Proof::kFrameworksSlot: return "frameworks leave old addresses in unused slots";
    case Proof::kKnownOperand: return "it is one of the operation's operands";
    case Proof::kLiveWhenRecorded:
      return "the library was given it when the graph was recorded, but no code shows that this kernel uses it";
    case Proof::kLibrarysSlot: break;
  }
  return "NVIDIA's libraries pass addresses that their kernels do not use";
}

}  // namespace cuvet::rules
