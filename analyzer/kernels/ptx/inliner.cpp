#include "analyzer/kernels/ptx/inliner.h"

#include <algorithm>
#include <unordered_map>

#include "analyzer/kernels/ptx/function_parser.h"
#include "analyzer/kernels/ptx/lexer.h"
#include "analyzer/kernels/ptx/module_index.h"

namespace cuvet::kernels::ptx {
namespace {

using Kind = Operand::Kind;

constexpr uint32_t kUnbound = ~0U;

// One copy of a function.
struct Frame {
  uint32_t first_register;
  std::vector<uint32_t> objects;

  void renumber(Operand& operand) const {
    if (operand.kind == Kind::kRegister) operand.id += first_register;
    if (operand.kind == Kind::kObject) operand.id = objects[operand.id];
  }

  Instruction renumbered(Instruction instruction) const {
    if (instruction.guard) renumber(*instruction.guard);
    for (Operand& operand : instruction.results) renumber(operand);
    for (Operand& operand : instruction.inputs) renumber(operand);
    for (Access& access : instruction.accesses) {
      renumber(access.base);
      renumber(access.size);
      if (access.limit) renumber(*access.limit);
    }
    return instruction;
  }
};

bool can_bind(const std::vector<Operand>& formals, const std::vector<Operand>& actuals) {
  return std::ranges::equal(formals, actuals, [](const Operand& formal, const Operand& actual) {
    return (formal.kind == Kind::kObject) == (actual.kind == Kind::kObject);
  });
}

class Inliner {
 public:
  explicit Inliner(ModuleIndex index) : index_(std::move(index)) {}

  Program run() && {
    const Function kernel = parse_function(index_.kernel, kMaxProgramCost);
    require(kernel.results.empty());
    require(std::ranges::all_of(kernel.parameters, [](const Operand& one) { return one.kind == Kind::kObject; }));
    out_.parameter_count = kernel.parameters.size();
    cost_ = kernel.cost;
    emit_body(kernel, make_frame(kernel, {}));
    return std::move(out_);
  }

 private:
  // A callee's parameters in memory are the very objects that the caller passes.
  Frame make_frame(const Function& function, const Instruction& call) {
    Frame frame{out_.register_count, std::vector<uint32_t>(function.objects.size(), kUnbound)};
    out_.register_count += function.register_count;
    const auto bind = [&](const std::vector<Operand>& formals, const std::vector<Operand>& actuals) {
      for (size_t index = 0; index < actuals.size(); ++index) {
        if (formals[index].kind == Kind::kObject) frame.objects[formals[index].id] = actuals[index].id;
      }
    };
    bind(function.parameters, call.inputs);
    bind(function.results, call.results);
    for (size_t index = 0; index < frame.objects.size(); ++index) {
      if (frame.objects[index] != kUnbound) continue;
      frame.objects[index] = out_.objects.size();
      out_.objects.push_back(function.objects[index]);
    }
    return frame;
  }

  const Function* function_named(std::string_view name) {
    const auto text = index_.device_functions.find(name);
    if (text == index_.device_functions.end()) return nullptr;
    const auto [entry, is_new] = parsed_.try_emplace(name);
    if (is_new && parsed_cost_ < kMaxProgramCost) {
      entry->second = parse_function(text->second, kMaxProgramCost);
      parsed_cost_ += entry->second->cost;
    }
    return entry->second ? &*entry->second : nullptr;
  }

  bool can_inline(const Function* callee, const Instruction& call) const {
    return callee != nullptr && cost_ + callee->cost <= kMaxProgramCost && stack_.size() < kMaxCallDepth &&
           std::ranges::find(stack_, callee) == stack_.end() && can_bind(callee->parameters, call.inputs) &&
           can_bind(callee->results, call.results);
  }

  void emit_move(Operand to, Operand from) {
    if (to.kind != Kind::kRegister) return;
    out_.instructions.push_back({.op = Op::kMove, .type = {.bits = 64}, .results = {to}, .inputs = {from}});
  }

  void emit_call(const Function& callee, const Instruction& call) {
    cost_ += callee.cost;
    const size_t skip = out_.instructions.size();
    if (call.guard) {
      Operand unless = *call.guard;
      unless.negated = !unless.negated;
      out_.instructions.push_back({.op = Op::kBranch, .guard = unless, .inputs = {{.kind = Kind::kLabel}}});
    }
    const Frame frame = make_frame(callee, call);
    const Instruction formals = frame.renumbered({.results = callee.results, .inputs = callee.parameters});
    for (size_t index = 0; index < call.inputs.size(); ++index) emit_move(formals.inputs[index], call.inputs[index]);
    emit_body(callee, frame);
    for (size_t index = 0; index < call.results.size(); ++index) emit_move(call.results[index], formals.results[index]);
    if (call.guard) out_.instructions[skip].inputs[0].id = out_.instructions.size();
  }

  void emit_body(const Function& function, const Frame& frame) {
    stack_.push_back(&function);
    std::vector<uint32_t> positions;
    std::vector<size_t> branches;
    for (const Instruction& original : function.instructions) {
      positions.push_back(out_.instructions.size());
      Instruction instruction = frame.renumbered(original);
      if (instruction.op == Op::kCall) {
        const Function* callee = function_named(function.callees[instruction.callee]);
        if (can_inline(callee, instruction)) {
          emit_call(*callee, instruction);
          continue;
        }
      } else if (instruction.op == Op::kReturn) {
        instruction.op = Op::kBranch;
        instruction.inputs = {{.kind = Kind::kLabel, .id = static_cast<uint32_t>(function.instructions.size())}};
      }
      if (instruction.op == Op::kBranch) branches.push_back(out_.instructions.size());
      out_.instructions.push_back(std::move(instruction));
    }
    positions.push_back(out_.instructions.size());
    for (const size_t branch : branches) {
      for (Operand& target : out_.instructions[branch].inputs) {
        if (target.kind == Kind::kLabel) target.id = positions[target.id];
      }
    }
    stack_.pop_back();
  }

  ModuleIndex index_;
  std::unordered_map<std::string_view, std::optional<Function>> parsed_;
  std::vector<const Function*> stack_;
  size_t cost_ = 0;
  size_t parsed_cost_ = 0;
  Program out_;
};

}  // namespace

Program build_program(std::string_view ptx, std::string_view kernel_name) {
  auto index = index_module(ptx, kernel_name);
  require(index.has_value());
  return Inliner(std::move(*index)).run();
}

}  // namespace cuvet::kernels::ptx
