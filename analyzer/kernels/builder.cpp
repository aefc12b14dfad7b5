#include "analyzer/kernels/builder.h"

#include <algorithm>
#include <cctype>

#include "analyzer/kernels/arithmetic.h"
#include "analyzer/kernels/problem.h"

namespace cuvet::kernels {
namespace {

// The rows of a truth table in which each of its inputs is true.
constexpr std::array<uint8_t, 3> kRowsOfInput = {0xF0, 0xCC, 0xAA};

// The table that is left when one input is fixed.
uint8_t with_input(uint8_t table, size_t input, bool value) {
  const unsigned distance = 4U >> input;
  const unsigned rows = value ? (table & kRowsOfInput[input]) >> distance : table & ~kRowsOfInput[input];
  return rows | rows << distance;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

}  // namespace

Builder::Builder(uint32_t own_registers) : own_registers_(own_registers), next_temporary_(own_registers) {
  program_.register_count = own_registers;
}

Operand Builder::constant(uint64_t value) {
  const auto [entry, is_new] = constant_numbers_.try_emplace(value, program_.constants.size());
  if (is_new) program_.constants.push_back(value);
  return {entry->second | Operand::kConstantFlag};
}

std::optional<uint64_t> Builder::known(Operand operand) const {
  return operand.is_constant() ? std::optional(program_.constants[operand.index()]) : std::nullopt;
}

void Builder::append(const Instruction& instruction) {
  require(program_.instructions.size() < kMaxInstructions, Reason::kTooComplex);
  if (instruction.has_result() || known(instruction.in[2]) != 0) program_.instructions.push_back(instruction);
}

std::optional<Operand> Builder::simplify(Op op, Type type, Operand a, Operand b, Operand c) {
  const auto x = known(a);
  const auto y = known(b);
  if (is_arithmetic(op) && x && y) {
    if (const auto value = evaluate(op, type, *x, *y)) return constant(*value);
  }
  const uint64_t ones = low_bits(~0ULL, type.bits);
  const auto other_than = [&](uint64_t value) { return x == value ? b : y == value ? std::optional(a) : std::nullopt; };
  switch (op) {
    case Op::kExtend: return type.bits == 64 ? std::optional(a) : std::nullopt;
    case Op::kAdd:
    case Op::kXor: return other_than(0);
    case Op::kSubtract:
    case Op::kShiftLeft: return y == 0 || (x == 0 && op == Op::kShiftLeft) ? std::optional(a) : std::nullopt;
    case Op::kMultiply: return x == 0 || y == 0 ? Operand{} : other_than(1);
    case Op::kAnd: return x == 0 || y == 0 ? Operand{} : other_than(ones);
    case Op::kOr: return x == ones || y == ones ? constant(ones) : other_than(0);
    case Op::kSelect: return known(c) ? std::optional((*known(c) & 1) != 0 ? a : b) : std::nullopt;
    default: return std::nullopt;
  }
}

Operand Builder::compute(Op op, Type type, Operand a, Operand b, Operand c, uint8_t detail) {
  if (const auto simpler = simplify(op, type, a, b, c)) return *simpler;
  append({op, type, detail, next_temporary_, {a, b, c}});
  program_.register_count = std::max(program_.register_count, next_temporary_ + 1);
  return {next_temporary_++};
}

Operand Builder::invert(Operand a, Type type) {
  return type == kBit ? compute(Op::kXor, kBit, a, constant(1)) : subtract(constant(~0ULL), a);
}

Operand Builder::special(Special which, uint32_t axis) {
  return compute(Op::kSpecial, kU32, {}, {}, {}, static_cast<uint8_t>(which) + axis);
}

Operand Builder::lane() {
  Operand thread = special(Special::kThread, 2);
  for (const uint32_t axis : {1, 0}) {
    thread = multiply(thread, special(Special::kBlockSize, axis));
    thread = add(thread, special(Special::kThread, axis));
  }
  return mask(thread, 31);
}

Operand Builder::symbol_address(std::string_view name) {
  const auto [entry, is_new] = symbol_numbers_.try_emplace(std::string(name), program_.symbols.size());
  if (is_new) program_.symbols.emplace_back(name);
  return address(kFirstSymbolWindow + entry->second * kWindowBytes, kFirstSymbolSource + entry->second);
}

Operand Builder::load(Space space, Operand address, Type type) {
  if (space == Space::kElsewhere) return data();
  return compute(Op::kLoad, type, address, {}, {}, static_cast<uint8_t>(space));
}

Operand Builder::load_lane(Space space, Operand address, uint32_t offset, Type type) {
  const Operand value = load(space, add(address, constant(offset)), type);
  const auto instruction = static_cast<uint32_t>(program_.instructions.size() - 1);
  if (latest_read_) notes_.lanes.push_back({instruction, *latest_read_, offset, type.bits / 8U});
  return value;
}

void Builder::use(Operand value, uint64_t bits) {
  if (!value.is_constant())
    notes_.uses.push_back({static_cast<uint32_t>(program_.instructions.size()), value.index(), bits});
}

Operand Builder::compare(std::string_view name, Operand a, Operand b, Type type) {
  const std::string lower = lower_case(name);
  if (lower == "eq") return compute(Op::kEqual, type, a, b);
  if (lower == "ne") return invert(compute(Op::kEqual, type, a, b), kBit);
  if (lower == "lt") return compute(Op::kLess, type, a, b);
  if (lower == "ge") return invert(compute(Op::kLess, type, a, b), kBit);
  if (lower == "gt") return compute(Op::kLess, type, b, a);
  if (lower == "le") return invert(compute(Op::kLess, type, b, a), kBit);
  return data();
}

Operand Builder::compare_floats(std::string_view name, Operand a, Operand b, Type type, bool flushes_to_zero) {
  // Each name stands at the number of its FloatTest.
  static constexpr std::array<std::string_view, 15> kNames = {"",    "lt",  "eq",  "le",  "gt",  "ne",  "ge", "num",
                                                              "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"};
  const size_t test = std::ranges::find(kNames, lower_case(name)) - kNames.begin();
  // PTX converts a literal of the other precision.
  const auto fits = [&](Operand input) { return type.bits == 64 || known(input).value_or(0) >> 32 == 0; };
  if (test == 0 || test == kNames.size() || !fits(a) || !fits(b)) return data();
  return compute(Op::kData, type, a, b, {}, test | (flushes_to_zero ? kFlushesToZero : 0));
}

Operand Builder::look_up(uint8_t table, std::array<Operand, 3> in, Type type) {
  const uint64_t ones = low_bits(~0ULL, type.bits);
  for (size_t input = 0; input < in.size(); ++input) {
    if (known(in[input]) == 0 || known(in[input]) == ones) table = with_input(table, input, known(in[input]) != 0);
  }
  if (table == 0 || table == 0xFF) return constant(table == 0 ? 0 : ones);
  size_t last_used = 0;
  for (size_t input = 0; input < in.size(); ++input) {
    const uint8_t if_set = with_input(table, input, true);
    const uint8_t if_clear = with_input(table, input, false);
    if (if_set == if_clear) continue;
    last_used = input;
    const Operand x = in[input];
    if (if_clear == 0) return compute(Op::kAnd, type, x, look_up(if_set, in, type));
    if (if_set == 0xFF) return compute(Op::kOr, type, x, look_up(if_clear, in, type));
    if (if_set == 0) return compute(Op::kAnd, type, invert(x, type), look_up(if_clear, in, type));
    if (if_clear == 0xFF) return compute(Op::kOr, type, invert(x, type), look_up(if_set, in, type));
    if ((if_set ^ if_clear) == 0xFF) return compute(Op::kXor, type, x, look_up(if_clear, in, type));
  }
  const Operand set = look_up(table & kRowsOfInput[last_used], in, type);
  return compute(Op::kOr, type, set, look_up(table & ~kRowsOfInput[last_used], in, type));
}

Operand Builder::permute(Operand a, Operand b, Operand selectors) {
  if (!known(selectors)) return use(selectors), mix(a, b);
  const auto selector = [bits = *known(selectors)](uint32_t byte) { return (bits >> 4 * byte) & 15; };
  Operand result;
  for (uint32_t byte = 0, length = 1; byte < 4; byte += length) {
    const uint32_t first = selector(byte);
    const bool copies_sign = first >= 8;
    // Neighbouring bytes move together.
    for (length = 1; !copies_sign && byte + length < 4 && first % 4 + length < 4; ++length) {
      if (selector(byte + length) != first + length) break;
    }
    Operand part = shift_right(first % 8 < 4 ? a : b, first % 4 * 8, kU32);
    if (copies_sign) part = shift_right(part, 7, {8, true});
    result = add(result, shift_left(mask(part, low_bits(~0ULL, uint64_t{length} * 8)), byte * 8));
  }
  return result;
}

void Builder::assign(uint32_t to, Operand from) { append({.op = Op::kMove, .result = to, .in = {from}}); }

void Builder::store(Space space, Operand address, Operand value, Type type, Operand condition) {
  append({Op::kStore,
          type,
          static_cast<uint8_t>(space),
          0,
          {space == Space::kElsewhere ? Operand{} : address, value, condition}});
}

void Builder::touch(Kind kind, Operand address, Operand size, Operand condition) {
  if (kind == Kind::kRead && known(size) && known(condition) != 0) latest_read_ = program_.instructions.size();
  append({Op::kTouch, kU64, static_cast<uint8_t>(kind), 0, {address, size, condition}});
}

void Builder::touch_through_map(Kind kind, Operand map, Operand condition) {
  // Coordinates outside the tensor touch nothing, so the copy is never sure.
  touch(Kind::kRead, map, constant(kWordBytes), both(condition, data()));
  touch(kind, mix(load(Space::kGeneric, map, kU64)), constant(1), both(condition, data()));
}

void Builder::call_unknown(Operand arguments, Operand condition) {
  const Operand perhaps = both(condition, data());
  store(Space::kElsewhere, {}, arguments, kU64, condition);
  store(Space::kStack, data(), data(), kU64, condition);
  touch(Kind::kWrite, data(), constant(1), perhaps);
  branch(perhaps, kExit);
}

Builder::Label Builder::new_label() {
  labels_.push_back(0);
  return labels_.size() - 1;
}

void Builder::branch(Operand condition, Label label) {
  append({.op = Op::kBranch, .result = label, .in = {Operand{}, Operand{}, condition}});
}

Program Builder::finish() && {
  // Uses are noted on the instruction that follows them, so the last ones need one too.
  append({.op = Op::kBranch, .result = kExit, .in = {Operand{}, Operand{}, constant(1)}});
  place(kExit);
  for (Instruction& instruction : program_.instructions) {
    if (instruction.op == Op::kBranch) instruction.result = labels_[instruction.result];
  }
  drop_unused_bytes(program_, notes_);
  return std::move(program_);
}

Callee callee_named(std::string_view name) {
  if (name == "__assertfail") return Callee::kTraps;
  const bool is_harmless = name == "vprintf" || name == "malloc" || name == "free" || name == "cudaGraphSetConditional";
  return is_harmless ? Callee::kHarmless : Callee::kUnknown;
}

}  // namespace cuvet::kernels
