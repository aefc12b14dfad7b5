// Writes a Program, leaving out the instructions whose results are plain without running them.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "analyzer/kernels/program.h"
#include "analyzer/kernels/unused_bytes.h"

namespace cuvet::kernels {

class Builder {
 public:
  using Label = uint32_t;
  static constexpr Label kExit = 0;

  // The caller's own registers have the numbers below `own_registers`.
  explicit Builder(uint32_t own_registers);

  // Intermediate results last only until this is called.
  void start_statement() { next_temporary_ = own_registers_, latest_read_.reset(); }

  Operand constant(uint64_t value);
  [[nodiscard]] std::optional<uint64_t> known(Operand operand) const;
  Operand compute(Op op, Type type, Operand a = {}, Operand b = {}, Operand c = {}, uint8_t detail = 0);

  Operand add(Operand a, Operand b) { return compute(Op::kAdd, kU64, a, b); }
  Operand subtract(Operand a, Operand b) { return compute(Op::kSubtract, kU64, a, b); }
  Operand multiply(Operand a, Operand b) { return compute(Op::kMultiply, kU64, a, b); }
  Operand extend(Operand a, Type type) { return compute(Op::kExtend, type, a); }
  Operand shift_left(Operand a, uint32_t count) { return compute(Op::kShiftLeft, kU64, a, constant(count)); }
  Operand shift_right(Operand a, uint32_t count, Type type) {
    return compute(Op::kShiftRight, type, a, constant(count));
  }
  Operand mask(Operand a, uint64_t bits, Type type = kU32) { return compute(Op::kAnd, type, a, constant(bits)); }
  Operand invert(Operand a, Type type);
  Operand both(Operand a, Operand b) { return compute(Op::kAnd, kBit, a, b); }
  Operand either(Operand a, Operand b) { return compute(Op::kOr, kBit, a, b); }
  Operand select(Operand condition, Operand a, Operand b) { return compute(Op::kSelect, kU64, a, b, condition); }
  Operand minimum(Operand a, Operand b, Type type) { return select(compute(Op::kLess, type, a, b), a, b); }
  Operand maximum(Operand a, Operand b, Type type) { return select(compute(Op::kLess, type, a, b), b, a); }
  Operand absolute(Operand a, Type type) { return select(compute(Op::kLess, type, a), subtract({}, a), a); }
  Operand join_halves(Operand low, Operand high) { return add(extend(low, kU32), shift_left(high, 32)); }
  Operand data() { return compute(Op::kData, kU64); }
  Operand mix(Operand a, Operand b = {}) { return compute(Op::kMix, kU64, a, b); }
  Operand special(Special which, uint32_t axis);
  Operand lane();
  // True if the threads of a warp cannot disagree on the value, and otherwise unknown.
  Operand is_same_in_warp(Operand value) { return compute(Op::kShuffle, kBit, value); }
  Operand address(uint64_t value, Source source) {
    return compute(Op::kAddress, kU64, constant(value), constant(source));
  }
  Operand symbol_address(std::string_view name);
  Operand load(Space space, Operand address, Type type);

  // `name` is "eq", "ne", "lt", "le", "gt" or "ge", in either case.
  Operand compare(std::string_view name, Operand a, Operand b, Type type);
  // The same, also with a "u" behind it, or "num" or "nan". The result is known only if both inputs are.
  Operand compare_floats(std::string_view name, Operand a, Operand b, Type type, bool flushes_to_zero);
  // Any function of three inputs, bit by bit, given by its truth table.
  Operand look_up(uint8_t table, std::array<Operand, 3> in, Type type);
  // Picks four of the eight bytes of a and b.
  Operand permute(Operand a, Operand b, Operand selectors);

  void assign(uint32_t to, Operand from);
  void store(Space space, Operand address, Operand value, Type type, Operand condition);
  void touch(Kind kind, Operand address, Operand size, Operand condition);
  // Loads one element of what the latest touch reads, if it is plain. Bytes that no use reaches are not read.
  Operand load_lane(Space space, Operand address, uint32_t offset, Type type);
  // Says that these bits go into something that the small form does not show.
  void use(Operand value, uint64_t bits = ~0ULL);
  // A tensor map begins with the address of its data. Which of the data a copy touches is not worked out.
  void touch_through_map(Kind kind, Operand map, Operand condition);
  // A call into code that is not there. It may touch anything, change the stack, and never return.
  void call_unknown(Operand arguments, Operand condition);
  void trap(Operand condition) { append({.op = Op::kTrap, .in = {Operand{}, Operand{}, condition}}); }

  Label new_label();
  void place(Label label) { labels_[label] = program_.instructions.size(); }
  void branch(Operand condition, Label label);

  Program finish() &&;

 private:
  std::optional<Operand> simplify(Op op, Type type, Operand a, Operand b, Operand c);
  void append(const Instruction& instruction);

  Program program_;
  uint32_t own_registers_;
  uint32_t next_temporary_;
  std::unordered_map<uint64_t, uint32_t> constant_numbers_{{0, 0}};
  std::unordered_map<std::string, uint32_t> symbol_numbers_;
  std::vector<uint32_t> labels_{0};
  std::optional<uint32_t> latest_read_;  // in the present statement
  ValueNotes notes_;
};

// What a call to one of the driver's own device functions does.
enum class Callee : uint8_t { kUnknown, kHarmless, kTraps };
Callee callee_named(std::string_view name);

}  // namespace cuvet::kernels
