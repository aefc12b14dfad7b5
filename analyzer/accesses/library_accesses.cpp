#include "analyzer/accesses/library_accesses.h"

#include <algorithm>

namespace cuvet::accesses {
namespace {

using trace::Certainty;
using trace::DeclaredOperand;
using trace::LibraryCall;
using trace::OperandUse;
using LibraryCalls = std::span<const std::shared_ptr<const LibraryCall>>;

// The calls whose work a launch may be: the one that made it, or the members of the group that this one ended.
LibraryCalls served_by(const decode::Launch& launch) {
  const std::shared_ptr<const LibraryCall>& call = launch.library_call;
  if (call == nullptr || !call->is_described) return {};
  return call->members.empty() ? LibraryCalls(&call, 1) : LibraryCalls(call->members);
}

bool is_default_stream(uint64_t stream) { return stream <= decode::kPerThreadStream; }

bool is_stream_of(const LibraryCall& call, uint64_t stream) {
  return call.stream == 0 ? is_default_stream(stream) : call.stream == stream;
}

Range range_of(const DeclaredOperand& declared) {
  return {.address = declared.address,
          .width = declared.width,
          .rows = declared.rows,
          .pitch = declared.pitch,
          .layers = declared.layers,
          .layer_pitch = declared.layer_pitch};
}

// Most algorithms leave the work area unused, and programs then share one among streams without harm.
bool is_given_to_kernel(const model::Step& step, const Range& work_area) {
  return std::ranges::any_of(
      step.memory, [&](const model::MemoryUse& use) { return use.address - work_area.address < work_area.extent(); });
}

}  // namespace

bool add_declared_operands(const model::Step& step, const model::Objects& objects,
                           std::vector<std::pair<const model::Object*, Operand>>& operands) {
  const decode::Launch& launch = *step.as<decode::Launch>();
  bool is_described = false;
  for (const auto& call : served_by(launch)) {
    if (!is_stream_of(*call, step.action->stream)) continue;
    is_described = true;
    // In a group that spans devices, the default streams of all of them have the same name.
    const bool may_be_elsewhere = call != launch.library_call && is_default_stream(call->stream);
    for (const DeclaredOperand& declared : call->operands) {
      const model::Object* block = objects.block_at(declared.address);
      if (block == nullptr || !block->is_alive()) continue;
      const bool is_surely_here =
          block->device == step.device() && !block->is_host_memory() && block->memory != model::MemoryKind::kManaged;
      const Range range = range_of(declared);
      if ((may_be_elsewhere && !is_surely_here) || range.empty()) continue;
      if (declared.use == OperandUse::kScratch && !is_given_to_kernel(step, range)) continue;
      operands.emplace_back(block, Operand{.actor = step.work(),
                                           .form = Form::kKernel,
                                           .may_write = declared.use != OperandUse::kRead,
                                           .range = range,
                                           .block_begin = block->handle,
                                           .block_end = block->end(),
                                           .declared = &declared});
    }
  }
  return is_described;
}

Touch touch_of_declared(const Operand& operand) {
  const Range& range = operand.range;
  Touch touch{Form::kKernel, operand.may_write ? Kind::kWrite : Kind::kRead, Evidence::kArguments, {}, range};
  switch (operand.declared->certainty) {
    case Certainty::kAll: touch.certain = range; break;
    case Certainty::kAllOrNone: touch.doubt = Doubt::kWhether; break;
    case Certainty::kSome: touch.doubt = Doubt::kWhere; break;
    case Certainty::kFromHere:
      touch.certain = range;
      touch.possible = {range.address, operand.block_end - range.address};
      break;
  }
  return touch;
}

bool runs_beside_its_call(const model::Step& step) {
  const LibraryCall* call = step.node ? nullptr : step.call->library_call.get();
  return call != nullptr && call->is_described && call->members.empty() && !is_stream_of(*call, step.action->stream);
}

bool are_of_one_call(const model::Work& a, const model::Work& b) {
  return a.launch && b.launch && !served_by(*a.launch).empty() && a.launch->library_call == b.launch->library_call;
}

std::optional<Declaration> declaration_of(const model::Work& work, const Touch& touch) {
  if (!work.launch || touch.evidence != Evidence::kArguments) return std::nullopt;
  for (const auto& call : served_by(*work.launch)) {
    for (const DeclaredOperand& declared : call->operands) {
      if (declared.address == touch.bytes().address && (declared.use != OperandUse::kRead) == touch.writes())
        return Declaration{call.get(), &declared};
    }
  }
  return std::nullopt;
}

}  // namespace cuvet::accesses
