#include "analyzer/kernels/grid/interpreter.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cuvet::kernels {
namespace {

constexpr uint32_t kWarpSize = 32;
constexpr size_t kRegistersPerStep = 8;  // what copying or joining a state is charged
constexpr size_t kMaxRoundsWithoutBox = 32;
constexpr size_t kMaxSourcesInSets = 1 << 24;

bool is_in_private_window(uint64_t address) { return address - kPrivateWindow < kWindowBytes; }

Value compare_floats(const Instruction& instruction, const Value& a, const Value& b) {
  const auto marks = static_cast<uint8_t>((a.marks | b.marks) & (Value::kSignal | Value::kVaries));
  if (!a.number.is_constant() || !b.number.is_constant())
    return {.marks = static_cast<uint8_t>(marks | Value::data().marks)};
  const bool holds = floats_pass(instruction.detail, instruction.type, a.number.base, b.number.base);
  return {Number::of(holds ? 1 : 0), SourceSets::kEmpty, marks};
}

}  // namespace

Interpreter::Outcome Interpreter::run(const std::optional<Box>& box, size_t max_steps) {
  values_.algebra.start(box.value_or(Box{}));
  has_box_ = box.has_value();
  has_diverged_ = false;
  next_ = 0;
  state_.registers.assign(program_.register_count, {});
  state_.stack = {};
  waiting_.clear();
  loops_.clear();
  contacts_.clear();
  steps_ += 1 + program_.register_count / kRegistersPerStep;

  Outcome outcome = Outcome::kFinished;
  while (true) {
    if (!waiting_.empty() && waiting_.begin()->first <= next_) take_first_path();
    if (!loops_.empty() && loops_.back().end < next_) leave_loops();
    if (next_ == program_.instructions.size()) break;
    if (++steps_ > max_steps || values_.sets.size() > kMaxSourcesInSets) {
      outcome = Outcome::kOutOfSteps;
      break;
    }
    const bool goes_on = execute(program_.instructions[next_++]);
    if (values_.algebra.split()) return Outcome::kSplit;
    if (goes_on) continue;
    if (waiting_.empty()) break;
    next_ = waiting_.begin()->first;
    state_ = std::move(waiting_.begin()->second.state);
    waiting_.erase(waiting_.begin());
  }
  next_ = program_.instructions.size();
  leave_loops();
  return outcome;
}

Value Interpreter::read(Operand operand) const {
  return operand.is_constant() ? Value{Number::of(program_.constants[operand.index()])}
                               : state_.registers[operand.index()];
}

void Interpreter::note_use_of_number(const Value& value) {
  if (value.moves_with_pointer() && value.number.is_known()) values_.has_tested_pointer = true;
}

std::optional<bool> Interpreter::truth_of(const Value& condition) {
  note_use_of_number(condition);
  const Number is_false = values_.algebra.compute(Op::kEqual, kBit, condition.number, Number::of(0));
  return is_false.is_constant() ? std::optional(is_false.base == 0) : std::nullopt;
}

// In a later round of a loop, what comes before the wait in the text comes after it in time.
void Interpreter::note_decision(const Value& condition) {
  if (!condition.has(Value::kSignal) || first_wait_ < next_) return;
  first_wait_ = next_ - 1;
  for (size_t index = next_; index < program_.instructions.size(); ++index) {
    const Instruction& later = program_.instructions[index];
    if (later.op == Op::kRepeat) first_wait_ = std::min(first_wait_, later.result);
  }
}

bool Interpreter::must_trap(uint32_t from) {
  if (!must_trap_.empty()) return must_trap_[from];
  must_trap_.resize(program_.instructions.size() + 1);
  for (size_t index = program_.instructions.size(); index-- > 0;) {
    const Instruction& instruction = program_.instructions[index];
    const Operand condition = instruction.in[2];
    const bool always = condition.is_constant() && (program_.constants[condition.index()] & 1) != 0;
    bool traps = must_trap_[index + 1] && instruction.op != Op::kRepeat;
    if (instruction.op == Op::kTrap) traps = traps || always;
    if (instruction.op == Op::kBranch) traps = must_trap_[instruction.result] && (traps || always);
    must_trap_[index] = traps;
  }
  return must_trap_[from];
}

bool Interpreter::execute(const Instruction& instruction) {
  const auto is_counter = [&](Operand operand) {
    return !operand.is_constant() && state_.registers[operand.index()].has(Value::kCounter);
  };
  const auto& [a, b, c] = instruction.in;
  if (instruction.has_result()) {
    Value result = result_of(instruction);
    if (parameters_.has_counters() && (is_counter(a) || is_counter(b) || is_counter(c)))
      result.marks |= Value::kCounter;
    return state_.registers[instruction.result] = result, true;
  }
  has_used_counter_ = has_used_counter_ || is_counter(c);
  if (instruction.op == Op::kRepeat) return repeat(instruction);
  const Value condition = read(instruction.in[2]);
  std::optional<bool> happens = truth_of(condition);
  if (instruction.op == Op::kBranch) has_diverged_ = has_diverged_ || condition.has(Value::kVaries);
  if (happens == false) return true;
  // Only as a value to store does a counter decide nothing.
  has_used_counter_ = has_used_counter_ || is_counter(a) || (is_counter(b) && instruction.op != Op::kStore);
  // A launch that traps has failed, so what follows a possible trap counts as sure.
  if (instruction.op == Op::kTrap) return !happens;
  if (!happens) note_decision(condition);
  if (instruction.op == Op::kStore) store(instruction, happens.has_value());
  if (instruction.op == Op::kTouch) touch(instruction, happens.has_value());
  if (instruction.op != Op::kBranch) return true;
  // A launch that does not fail takes the side that need not trap.
  if (!happens && sizes_ && must_trap(instruction.result) != must_trap(next_)) happens = must_trap(next_);
  if (happens == false) return true;
  if (happens && (waiting_.empty() || instruction.result <= waiting_.begin()->first))
    return next_ = instruction.result, true;
  leave_for(instruction.result, !happens);
  return !happens;
}

Value Interpreter::result_of(const Instruction& instruction) {
  const Value a = read(instruction.in[0]);
  switch (instruction.op) {
    case Op::kMove: return a;
    case Op::kSelect: {
      const Value condition = read(instruction.in[2]);
      const std::optional<bool> picks_a = truth_of(condition);
      Value result = !picks_a ? values_.join(a, read(instruction.in[1])) : *picks_a ? a : read(instruction.in[1]);
      result.marks = (result.marks & ~Value::kThreadX) | (condition.marks & (Value::kSignal | Value::kVaries));
      return result;
    }
    case Op::kShuffle:
      if (instruction.type == kBit) return a.has(Value::kVaries) ? Value::data() : Value{Number::of(1)};
      return a.has(Value::kVaries) || has_diverged_
                 ? Value{{}, a.sources, static_cast<uint8_t>((a.marks & ~Value::kThreadX) | Value::kVaries)}
                 : a;
    case Op::kData:
      if (instruction.detail == 0) return Value::data();
      note_use_of_number(a), note_use_of_number(read(instruction.in[1]));
      return compare_floats(instruction, a, read(instruction.in[1]));
    case Op::kSignal: return {.marks = Value::kForeign | Value::kVaries | Value::kSignal};
    case Op::kSpecial: return special(instruction.detail);
    case Op::kAddress: {
      const auto source = static_cast<Source>(read(instruction.in[1]).number.base);
      return {source == kSharedSource ? Number{} : a.number, values_.sets.of({source})};
    }
    case Op::kLiteral: return literal(a, instruction.type);
    case Op::kLoad: return load(instruction);
    default: return values_.compute(instruction.op, instruction.type, a, read(instruction.in[1]));
  }
}

Value Interpreter::special(uint32_t which) {
  if (which >= kAxes) return sizes_ ? Value{Number::of((*sizes_)[which - kAxes])} : Value{};
  Value value;
  if (has_box_) value.number = values_.algebra.axis(which);
  if (sizes_ && (*sizes_)[which] == 1) return {Number::of(0)};
  const bool rows_are_whole_warps = sizes_ && (*sizes_)[0] % kWarpSize == 0;
  if (which == 0 || (which < 3 && !rows_are_whole_warps)) value.marks = Value::kVaries;
  if (which == 0 && rows_are_whole_warps) value.marks |= Value::kThreadX;
  return value;
}

Value Interpreter::literal(const Value& address, Type type) {
  const std::string& bytes = program_.literals;
  const size_t size = (type.bits + 7U) / 8U;
  note_use_of_number(address);
  const auto offset = values_.algebra.pin(address.number);
  if (!offset || uint64_t{static_cast<uint32_t>(*offset)} + size > bytes.size()) return Value::data();
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + static_cast<uint32_t>(*offset), size);
  return {Number::of(value_of(bits, type)), SourceSets::kEmpty, static_cast<uint8_t>(address.marks & Value::kVaries)};
}

Value Interpreter::load(const Instruction& instruction) {
  const Value address = read(instruction.in[0]);
  const auto space = static_cast<Space>(instruction.detail);
  const bool by_source = space == Space::kGeneric || space == Space::kPrivate;
  const bool from_parameters =
      by_source ? values_.sets.has(address.sources, kParametersSource) : space == Space::kParameters;
  const bool from_stack = by_source ? values_.sets.has(address.sources, kStackSource) : space == Space::kStack;
  if (!from_parameters && !from_stack) return Value::data();

  note_use_of_number(address);
  Value result;
  if (const auto place = values_.algebra.pin(address.number)) {
    const auto offset = static_cast<uint32_t>(*place);
    if (space == Space::kGeneric && !is_in_private_window(*place)) return Value::data();
    result = offset < kStackStart ? parameters_.load(values_, offset, instruction.type)
                                  : state_.stack.load(values_, offset, instruction.type);
  } else {
    if (from_parameters) result = parameters_.load_anywhere(values_, instruction.type);
    if (from_stack) result = values_.join(result, state_.stack.load_anywhere(values_));
    steps_ += state_.stack.size() / kRegistersPerStep;
    if (space == Space::kGeneric && values_.sets.members(address.sources).size() > 1) result.marks |= Value::kForeign;
  }
  result.marks = (result.marks & ~Value::kThreadX) | (address.marks & Value::kVaries);
  return result;
}

void Interpreter::store(const Instruction& instruction, bool is_sure) {
  const Value address = read(instruction.in[0]);
  Value value = read(instruction.in[1]);
  const auto space = static_cast<Space>(instruction.detail);
  const bool to_stack =
      space == Space::kGeneric ? values_.sets.has(address.sources, kStackSource) : space != Space::kElsewhere;
  if (!to_stack || (space == Space::kGeneric && values_.sets.members(address.sources).size() > 1)) {
    escaped_ = values_.sets.unite(escaped_, value.sources);
    if (values_.sets.has(value.sources, kStackSource))
      escaped_ = values_.sets.unite(escaped_, state_.stack.load_anywhere(values_).sources);
  }
  if (!to_stack) return;
  note_use_of_number(address);
  const auto place = values_.algebra.pin(address.number);
  if (!place) return state_.stack.store_anywhere(values_, value);
  if (space == Space::kGeneric && !is_in_private_window(*place)) return;
  const auto offset = static_cast<uint32_t>(*place);
  if (!is_sure) value = values_.join(value, state_.stack.load(values_, offset, instruction.type));
  state_.stack.store(values_, offset, (instruction.type.bits + 7U) / 8U, value);
}

void Interpreter::touch(const Instruction& instruction, bool is_sure) {
  const Value address = read(instruction.in[0]);
  note_use_of_number(read(instruction.in[1]));
  const auto size = values_.algebra.pin(read(instruction.in[1]).number);
  if (size && static_cast<uint32_t>(*size) == 0) return;
  const std::optional<Form> form = size ? values_.algebra.exact(address.number, kU64) : std::nullopt;
  if (form && is_in_private_window(form->base)) return;
  contacts_.push_back({next_ - 1, static_cast<Kind>(instruction.detail), address.sources, !address.is_based(),
                       is_sure && size && waiting_.empty(), form, static_cast<uint32_t>(size.value_or(0)),
                       loops_.empty()});
}

void Interpreter::leave_for(uint32_t target, bool is_fork) {
  const auto [path, is_new] = waiting_.try_emplace(target);
  path->second.forked_at = steps_;
  if (target == program_.instructions.size()) return;
  if (!is_new) return join(path->second.state, state_);
  path->second.state = is_fork ? state_ : std::move(state_);
  steps_ += program_.register_count / kRegistersPerStep + path->second.state.stack.size();
}

void Interpreter::join(State& into, const State& other) {
  for (size_t index = 0; index < into.registers.size(); ++index)
    into.registers[index] = values_.join(into.registers[index], other.registers[index]);
  into.stack.join(values_, other.stack);
  steps_ += into.registers.size() / kRegistersPerStep + other.stack.size();
}

void Interpreter::take_first_path() {
  if (next_ != program_.instructions.size()) join(state_, waiting_.begin()->second.state);
  waiting_.erase(waiting_.begin());
}

bool Interpreter::repeat(const Instruction& instruction) {
  const uint32_t end = next_ - 1;
  const std::span<const uint32_t> carried = program_.carried[program_.constants[instruction.in[0].index()]];
  if (loops_.empty() || loops_.back().end != end) loops_.push_back({end, steps_});
  Loop& loop = loops_.back();
  next_ = instruction.result;
  steps_ += carried.size();

  // Once some path may have left the loop, the number of rounds is unknown.
  const bool is_open_ended =
      loop.joined_stack || (!has_box_ && loop.rounds > kMaxRoundsWithoutBox) ||
      std::ranges::any_of(waiting_, [&](const auto& path) { return path.second.forked_at > loop.entered_at; });
  if (loop.leap) {
    end_leap(loop, !is_open_ended && has_landed(loop, carried));
  } else if (has_box_ && !is_open_ended && loop.rounds >= loop.next_leap) {
    start_leap(loop, carried);
  }
  if (is_open_ended) return join_rounds(loop, carried);
  ++loop.rounds;
  loop.carried.clear();
  for (const uint32_t index : carried) loop.carried.push_back(state_.registers[index]);
  return true;
}

// The next round starts from what any round so far started from. When that no longer grows, all rounds are covered.
bool Interpreter::join_rounds(Loop& loop, std::span<const uint32_t> carried) {
  bool grows = !loop.joined_stack;
  if (loop.joined_stack) {
    grows = loop.joined_stack->join(values_, state_.stack);
    state_.stack = *loop.joined_stack;
  } else {
    loop.joined_stack = state_.stack;
    loop.carried.clear();
    for (const uint32_t index : carried) loop.carried.push_back(state_.registers[index]);
  }
  steps_ += state_.stack.size();
  for (size_t slot = 0; slot < carried.size(); ++slot) {
    Value& now = state_.registers[carried[slot]];
    grows = grows || !values_.includes(loop.carried[slot], now);
    now = loop.carried[slot] = values_.join(loop.carried[slot], now);
  }
  return grows;
}

void Interpreter::start_leap(Loop& loop, std::span<const uint32_t> carried) {
  Algebra& algebra = values_.algebra;
  loop.next_leap = loop.rounds + 1 + loop.rounds / 4;
  std::vector<uint64_t> strides;
  for (size_t slot = 0; slot < carried.size(); ++slot) {
    Number& now = state_.registers[carried[slot]].number;
    now = algebra.settle(now);
    const Number stride = algebra.settle(algebra.compute(Op::kSubtract, kU64, now, loop.carried[slot].number));
    if (now.is_known() && !stride.is_constant()) return;
    strides.push_back(stride.base);
  }
  const auto variable = algebra.open_loop();
  if (!variable) return;
  loop.leap = {*variable, {}, state_.stack, contacts_.size()};
  for (size_t slot = 0; slot < carried.size(); ++slot) {
    Value& now = state_.registers[carried[slot]];
    if (now.number.is_known()) now.number = algebra.advance(now.number, *variable, strides[slot]);
    Value& expected = loop.leap->expected.emplace_back(now);
    if (now.number.is_known()) expected.number.base += strides[slot];
  }
}

// Whether the round ended where the guess said it would, which by induction proves the guess for all its rounds.
bool Interpreter::has_landed(const Loop& loop, std::span<const uint32_t> carried) {
  for (size_t slot = 0; slot < carried.size(); ++slot) {
    Value& now = state_.registers[carried[slot]];
    now.number = values_.algebra.settle(now.number);
    if (!values_.includes(loop.leap->expected[slot], now)) return false;
  }
  return !Stack(loop.leap->stack).join(values_, state_.stack);
}

// The first of the rounds is real whatever the guess. So a leap that fails is just one ordinary round.
void Interpreter::end_leap(Loop& loop, bool has_landed) {
  Algebra& algebra = values_.algebra;
  const size_t variable = loop.leap->variable;
  const uint64_t rounds = has_landed ? algebra.count_of(variable) : 1;
  const auto substitute = [&](State& state) {
    for (Value& value : state.registers) value.number = algebra.substitute(value.number, variable, rounds - 1);
    state.stack.substitute(algebra, variable, rounds - 1);
    steps_ += state.registers.size() / kRegistersPerStep + state.stack.size();
  };
  substitute(state_);
  for (auto& [next, path] : waiting_) substitute(path.state);
  for (Contact& contact : std::span(contacts_).subspan(loop.leap->first_contact)) {
    const int64_t stride = contact.address ? std::exchange(contact.address->terms[variable], 0) : 0;
    if (stride != 0 && rounds > 1) contact.rounds.push_back({stride, rounds});
  }
  algebra.close_loop();
  loop.leap.reset();
}

void Interpreter::leave_loops() {
  for (; !loops_.empty() && loops_.back().end < next_; loops_.pop_back()) {
    if (loops_.back().leap) end_leap(loops_.back(), false);
  }
}

}  // namespace cuvet::kernels
