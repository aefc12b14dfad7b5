#include "analyzer/kernels/machine/lifter.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "analyzer/kernels/machine/integer.h"
#include "analyzer/kernels/machine/memory.h"
#include "analyzer/kernels/machine/opaque.h"
#include "analyzer/kernels/problem.h"

namespace cuvet::kernels::machine {
namespace {

constexpr uint32_t kOldestArchitecture = 75;
constexpr uint32_t kNewestArchitecture = 121;
constexpr size_t kMaxNestedCalls = 16;
constexpr size_t kMaxLiftedLines = 1'000'000;
constexpr size_t kLookBack = 128;  // how far before its use a register's value is searched for
// The registers that pass arguments and results to a function that is compiled separately.
constexpr uint32_t kFirstArgument = 4;
constexpr uint32_t kLastArgument = 15;

class Lifter {
 public:
  Lifter(const MachineCode& code, std::vector<Line> lines, uint64_t start)
      : code_(code),
        lines_(std::move(lines)),
        start_(start),
        out_(Registers::kCountWithShadows),
        registers_(code, out_) {
    for (size_t index = 0; index < lines_.size(); ++index) {
      const Line& line = lines_[index];
      const bool is_move = is_listed(line.opcode, "MOV UMOV") || line.has("MOV");
      if (is_move && line.terms.size() > 1 && line.terms.back().is(Term::Kind::kInteger))
        moved_integers_.insert(start_of_function_at(index) + line.terms.back().value);
    }
    for (const auto& [offset, patch] : code.patches) {
      if (patch.function) moved_integers_.insert(*patch.function + patch.addend);
    }
  }

  Program run() && {
    copies_.push_back({0, out_.new_label(), std::nullopt, {}});
    // Lifting one copy can add others.
    for (size_t next = 0; next < copies_.size();) lift_copy(copies_[next++]);
    Program program = std::move(out_).finish();
    program.literals = code_.literals;
    return program;
  }

 private:
  // Each call gets its own copy of the function, so that every return has one place to go to.
  struct Copy {
    size_t entry;
    Builder::Label label;
    std::optional<Builder::Label> return_to;
    std::vector<size_t> callers;  // the entries of the functions that it runs inside
  };

  [[nodiscard]] uint64_t start_of_function_at(size_t index) const {
    return *std::prev(code_.function_starts.upper_bound(index * kInstructionBytes));
  }

  [[nodiscard]] size_t line_at(uint64_t offset) const {
    require(offset % kInstructionBytes == 0 && offset / kInstructionBytes < lines_.size());
    return offset / kInstructionBytes;
  }

  [[nodiscard]] size_t target_of(const Line& line) const {
    require(!line.terms.empty() && line.terms.back().is(Term::Kind::kInteger));
    return line_at(line.terms.back().value - start_);
  }

  // A relative call also serves as a plain jump. A true call has its return address moved into a register.
  [[nodiscard]] bool is_true_call(size_t index) const {
    return lines_[index].opcode == "CALL" &&
           (!lines_[index].has("REL") || moved_integers_.contains((index + 1) * kInstructionBytes));
  }

  // These branches lead to a slower way of doing the same, or repeat an instruction for each thread of a warp.
  static bool is_needless_branch(const Line& line) {
    return line.opcode == "BRA" && (line.has("DIV") || line.has("ANY"));
  }

  [[nodiscard]] std::vector<size_t> targets_of(size_t index) const {
    const Line& line = lines_[index];
    if (line.opcode == "BRX" || line.opcode == "BRXU") {
      const auto table = code_.branch_targets.find(index * kInstructionBytes);
      if (table == code_.branch_targets.end() || table->second.empty())
        throw Problem{Reason::kUnknownInstruction, "BRX"};
      std::vector<size_t> targets;
      for (const uint32_t offset : table->second) targets.push_back(line_at(offset));
      return targets;
    }
    const bool jumps = line.opcode == "CALL" ? !is_true_call(index) : line.opcode == "BRA" && !is_needless_branch(line);
    return jumps ? std::vector{target_of(line)} : std::vector<size_t>();
  }

  [[nodiscard]] bool falls_through(size_t index) const {
    const Line& line = lines_[index];
    const bool is_conditional =
        line.guard || line.has("CONV") || (!line.terms.empty() && line.terms[0].is(Term::Kind::kPredicate));
    return is_conditional || (targets_of(index).empty() && !is_listed(line.opcode, "EXIT RET KILL BPT"));
  }

  std::set<size_t> reachable_from(size_t entry) {
    std::set<size_t> reached;
    labels_ = {{entry, out_.new_label()}};
    for (std::vector<size_t> open{entry}; !open.empty();) {
      const size_t index = open.back();
      open.pop_back();
      if (index == lines_.size() || !reached.insert(index).second) continue;
      require(++lifted_lines_ <= kMaxLiftedLines, Reason::kTooComplex);
      if (falls_through(index)) open.push_back(index + 1);
      for (const size_t target : targets_of(index)) {
        if (!labels_.contains(target)) labels_[target] = out_.new_label();
        open.push_back(target);
      }
    }
    return reached;
  }

  // The copy is passed by value, since lifting it adds others to the list.
  void lift_copy(const Copy copy) {  // NOLINT(performance-unnecessary-value-param)
    const std::set<size_t> reached = reachable_from(copy.entry);
    out_.place(copy.label);
    out_.branch(out_.constant(1), labels_[copy.entry]);
    for (const size_t index : reached) {
      if (const auto label = labels_.find(index); label != labels_.end())
        out_.place(label->second), registers_.forget_guards();
      registers_.begin(lines_[index], index * kInstructionBytes);
      if (!lift_control(index, copy)) {
        lift_plain(index);
        note_uses(lines_[index], registers_, out_);
      }
      registers_.end();
    }
    out_.branch(out_.constant(1), Builder::kExit);
  }

  void lift_plain(size_t index) {
    const Line& line = lines_[index];
    const std::string_view ordinary = line.opcode.substr(line.opcode.starts_with('U') ? 1 : 0);
    if (is_reciprocal_of_divisor(index))
      return registers_.write(line.terms[0], out_.compute(Op::kReciprocal, kU32, registers_.word(line.terms[1])));
    if (lift_integer(ordinary, line, registers_, out_) || lift_opaque(line.opcode, line, registers_, out_) ||
        lift_memory(line, registers_, out_, is_combined_update(index)) || lift_opaque(ordinary, line, registers_, out_))
      return;
    throw Problem{Reason::kUnknownInstruction, std::string(line.opcode)};
  }

  // The nearest instruction before `index` that has the register as its first operand.
  [[nodiscard]] const Line* origin_of(uint32_t number, size_t index) const {
    for (size_t before = index; before-- > index - std::min(index, kLookBack);) {
      const std::vector<Term>& terms = lines_[before].terms;
      const Term::Kind kind = number < kFirstPredicate ? Term::Kind::kRegister : Term::Kind::kPredicate;
      if (!terms.empty() && terms[0].is(kind) && terms[0].number == number) return &lines_[before];
    }
    return nullptr;
  }

  // The origin of one of the line's operands, if that is one of these opcodes and has no guard.
  [[nodiscard]] const Line* maker_of(const Term& term, const Line& user, std::string_view opcodes) const {
    const Line* origin = term.sign == 0 ? origin_of(term.number, &user - lines_.data()) : nullptr;
    return origin != nullptr && !origin->guard && is_listed(origin->opcode, opcodes) ? origin : nullptr;
  }

  [[nodiscard]] bool is_active_mask(const Term& term, const Line& user) const {
    const Line* vote = maker_of(term, user, "VOTE VOTEU");
    return vote != nullptr && vote->has("ANY") && vote->terms.back().text == "PT";
  }

  [[nodiscard]] bool is_repeated_soon(size_t index) const {
    const std::span later = std::span(lines_).subspan(index + 1, std::min(kLookBack, lines_.size() - index - 1));
    return std::ranges::any_of(later, [&](const Line& other) {
      return other.opcode == lines_[index].opcode && other.modifiers == lines_[index].modifiers;
    });
  }

  // ptxas combines a warp's atomic updates of one address in two ways. Either the last active lane makes the update, or
  // each lane does unless the warp is whole, in which case a second instruction makes it for all.
  [[nodiscard]] bool is_combined_update(size_t index) const {
    const Line& line = lines_[index];
    if (!line.guard || !is_listed(line.opcode, "ATOMG ATOM REDG RED")) return false;
    const Line* test = maker_of({.number = line.guard->number}, line, "ISETP");
    if (test == nullptr || !test->has("EQ") || !test->has_only("EQ U32 AND") || test->terms.size() != 5 ||
        test->terms[4].text != "PT")
      return false;
    const Term& left = test->terms[2];
    const Term& right = test->terms[3];
    if (line.guard->sign == '!') return right.text == "-0x1" && is_active_mask(left, *test) && is_repeated_soon(index);
    const auto elects = [&](const Term& own, const Term& chosen) {
      const Line* lane = maker_of(own, *test, "S2R");
      const Line* search = maker_of(chosen, *test, "FLO UFLO");
      return lane != nullptr && lane->terms.back().text == "SR_LANEID" && search != nullptr &&
             search->has_only("U32") && is_active_mask(search->terms.back(), *search);
    };
    return elects(left, right) || elects(right, left);
  }

  [[nodiscard]] bool is_reciprocal_of_divisor(size_t index) const {
    const Line& line = lines_[index];
    if (line.opcode != "MUFU" || !line.has("RCP") || line.terms.size() != 2 || line.terms[1].sign != 0) return false;
    const Line* origin = origin_of(line.terms[1].number, index);
    return origin != nullptr && origin->opcode.ends_with("I2F") && origin->has("RP");
  }

  [[nodiscard]] const Patch* patch_of_call(size_t index) const {
    const auto found = code_.patches.find(index * kInstructionBytes);
    return found != code_.patches.end() && found->second.addend == 0 ? &found->second : nullptr;
  }

  // The loader either patches the call itself, or puts the function's address into a constant bank.
  [[nodiscard]] std::string_view callee_of(size_t index) const {
    if (const Patch* patch = patch_of_call(index)) return patch->symbol;
    const std::vector<Term>& terms = lines_[index].terms;
    const Line* load =
        terms.empty() || !terms[0].is(Term::Kind::kRegister) ? nullptr : origin_of(terms[0].number, index);
    if (load == nullptr || load->terms.size() != 2 || !load->terms[1].is(Term::Kind::kConstant) ||
        load->terms[1].bank != 4)
      return {};
    uint64_t offset = load->terms[1].value;
    if (const uint32_t number = load->terms[1].number; number != kZero) {
      const Line* move = origin_of(number, load - lines_.data());
      if (move == nullptr || move->opcode != "MOV" || !move->terms.back().is(Term::Kind::kInteger)) return {};
      offset += move->terms.back().value;
    }
    const auto symbol = code_.addresses.find(offset);
    return symbol == code_.addresses.end() ? std::string_view() : symbol->second;
  }

  // The first line of the function that a call leads to, if that is part of the code.
  [[nodiscard]] std::optional<size_t> entry_of_callee(size_t index) const {
    const Line& line = lines_[index];
    if (line.has("REL") && line.terms.size() <= 1) return target_of(line);
    const Patch* patch = patch_of_call(index);
    return patch != nullptr && patch->function ? std::optional(line_at(*patch->function)) : std::nullopt;
  }

  void lift_call(size_t index, Operand condition, const Copy& caller) {
    const std::optional<size_t> entry = entry_of_callee(index);
    std::vector<size_t> callers = caller.callers;
    callers.push_back(caller.entry);
    // Copying a function into itself would never end.
    if (!entry || std::ranges::count(callers, *entry) != 0) return lift_outside_call(index, condition);
    require(callers.size() <= kMaxNestedCalls, Reason::kTooComplex);
    copies_.push_back({*entry, out_.new_label(), out_.new_label(), std::move(callers)});
    out_.branch(condition, copies_.back().label);
    out_.place(*copies_.back().return_to);
    registers_.forget_guards();
  }

  void lift_outside_call(size_t index, Operand condition) {
    const Callee callee = callee_named(callee_of(index));
    if (callee == Callee::kTraps) return out_.trap(condition);
    Operand arguments;
    for (uint32_t number = kFirstArgument; number <= kLastArgument; ++number) {
      arguments = out_.mix(arguments, registers_.read(number));
      registers_.write(number, out_.data());
    }
    out_.use(arguments);
    if (callee == Callee::kUnknown) out_.call_unknown(arguments, condition);
  }

  void lift_indirect_branch(size_t index, Operand condition) {
    const Line& line = lines_[index];
    require(!line.terms.empty());
    const uint64_t from = (index + 1) * kInstructionBytes + (line.terms.size() > 1 ? line.terms.back().value : 0);
    const Operand destination = out_.add(registers_.word(line.terms[0]), out_.constant(from));
    const std::vector<size_t> targets = targets_of(index);
    for (const size_t target : targets)
      out_.branch(
          out_.both(condition, out_.compare("eq", destination, out_.constant(target * kInstructionBytes), kU32)),
          labels_[target]);
    // The table may be one that only the loader fills in.
    for (const size_t target : targets) out_.branch(out_.both(condition, out_.data()), labels_[target]);
    out_.branch(condition, labels_[targets.back()]);
  }

  bool lift_control(size_t index, const Copy& copy) {
    const Line& line = lines_[index];
    if (!is_listed(line.opcode, "BRA BRX BRXU CALL RET EXIT KILL BPT")) return false;
    Operand condition = registers_.guard();
    if (!line.terms.empty() && line.terms[0].is(Term::Kind::kPredicate))
      condition = out_.both(condition, registers_.predicate(line.terms[0]));
    if (line.has("CONV")) condition = out_.both(condition, out_.data());

    if (line.opcode == "BPT") {
      out_.trap(condition);
    } else if (line.opcode == "EXIT" || line.opcode == "KILL") {
      out_.branch(condition, Builder::kExit);
    } else if (line.opcode == "RET") {
      if (!copy.return_to) throw Problem{Reason::kUnknownInstruction, "RET"};
      out_.branch(condition, *copy.return_to);
    } else if (line.opcode.starts_with("BRX")) {
      lift_indirect_branch(index, condition);
    } else if (is_true_call(index) || (line.opcode == "CALL" && line.terms.size() > 1)) {
      lift_call(index, condition, copy);
    } else if (!is_needless_branch(line)) {
      out_.branch(condition, labels_[target_of(line)]);
    }
    return true;
  }

  const MachineCode& code_;
  std::vector<Line> lines_;
  uint64_t start_;
  Builder out_;
  Registers registers_;
  std::set<uint64_t> moved_integers_;
  std::vector<Copy> copies_;
  std::map<size_t, Builder::Label> labels_;  // in the present copy, by line
  size_t lifted_lines_ = 0;
};

}  // namespace

std::optional<Problem> why_not_liftable(const MachineCode& code) {
  if (code.architecture < kOldestArchitecture || code.architecture > kNewestArchitecture)
    return Problem{Reason::kUnknownInstruction, "set of sm_" + std::to_string(code.architecture)};
  if (code.instructions.empty() || code.instructions.size() % kInstructionBytes != 0)
    return Problem{Reason::kDamagedImage};
  if (code.instructions.size() / kInstructionBytes > kMaxLiftedLines) return Problem{Reason::kTooComplex};
  return std::nullopt;
}

Program lift(const MachineCode& code, std::string_view listing, uint64_t start) {
  if (const auto problem = why_not_liftable(code)) throw Problem(*problem);
  return Lifter(code, read_listing(listing, start, code.instructions.size() / kInstructionBytes), start).run();
}

}  // namespace cuvet::kernels::machine
