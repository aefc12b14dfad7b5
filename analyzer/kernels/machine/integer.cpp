#include "analyzer/kernels/machine/integer.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "analyzer/kernels/problem.h"

namespace cuvet::kernels::machine {
namespace {

constexpr uint32_t kPredicatesInByte = 7;
constexpr std::string_view kFloatComparisons = "EQ NE LT LE GT GE EQU NEU LTU LEU GTU GEU NUM NAN AND OR XOR FTZ";

// The bits of a half-precision number that is printed in decimal.
std::optional<uint32_t> half_bits(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !(std::abs(value) <= 65504)) return std::nullopt;
  const int exponent = value == 0 ? -14 : std::max(std::ilogb(value), -14);
  const auto units = static_cast<uint32_t>(std::lround(std::ldexp(std::abs(value), 10 - exponent)));
  return (std::signbit(value) ? 0x8000U : 0U) | (((exponent + 14) << 10) + units);
}

class IntegerLifter {
 public:
  // The terms come in this order: predicate results, a register result, carries out, values, and predicate inputs.
  IntegerLifter(const Line& line, Registers& registers, Builder& out, bool has_register_result)
      : line_(line), registers_(registers), out_(out) {
    auto term = line.terms.begin();
    const auto take_predicates = [&](std::vector<Term>& list, size_t most) {
      while (term != line.terms.end() && term->is(Term::Kind::kPredicate) && list.size() < most)
        list.push_back(*term++);
    };
    take_predicates(flags_, 2);
    if (has_register_result && term != line.terms.end()) {
      result_ = *term++;
      take_predicates(flags_, 2);
    }
    for (; term != line.terms.end(); ++term)
      (term->is(Term::Kind::kPredicate) ? conditions_ : values_).push_back(*term);
    is_wide_ = line.has("64") || line.has("U64") || line.has("S64");
    type_ = {static_cast<uint8_t>(is_wide_ ? 64 : 32), !line.has("U32") && !line.has("U64")};
  }

  struct Form {
    void (IntegerLifter::*lift)();
    std::string_view modifiers;
    size_t values;  // the fewest
    size_t conditions = 0;
  };
  static const std::unordered_map<std::string_view, Form>& forms();

  [[nodiscard]] bool fits(const Form& form) const {
    return line_.has_only(form.modifiers) && values_.size() >= form.values && conditions_.size() >= form.conditions;
  }

  // Predicate results that the instruction's own lifting did not set are unknown.
  void finish() {
    for (size_t index = flags_set_; index < flags_.size(); ++index) registers_.write(flags_[index], out_.data());
  }

 private:
  Operand value(size_t index) {
    if (!is_wide_) return registers_.word(values_[index]);
    // Whether such an immediate is widened by its sign is not known.
    const bool is_unclear = values_[index].is(Term::Kind::kInteger) && values_[index].value >> 31 == 1;
    return is_unclear ? out_.mix({}) : registers_.pair(values_[index]);
  }
  Operand condition(size_t index) { return registers_.predicate(conditions_[index]); }
  void give(Operand value) { is_wide_ ? registers_.write_pair(result_, value) : registers_.write(result_, value); }
  void give_flag(Operand value) {
    if (flags_set_ < flags_.size()) registers_.write(flags_[flags_set_++], value);
  }

  // As the adder sees a value: a negation is a complement plus one, which matters to the carry.
  Operand addend(char sign, Operand bits) {
    const Operand whole = out_.extend(bits, kU32);
    if (sign == 0) return whole;
    return sign == '|' ? out_.mix(whole)
                       : out_.subtract(out_.constant(sign == '-' ? kWindowBytes : kWindowBytes - 1), whole);
  }

  // Two carries out share the work of one that counts to two.
  void give_sum(const std::vector<std::pair<char, Operand>>& parts) {
    Operand sum;
    Operand exact;
    for (const auto& [sign, bits] : parts) {
      sum = sign == 0 ? out_.add(sum, bits) : out_.subtract(sum, sign == '|' ? out_.mix(bits) : bits);
      if (sign == '~') sum = out_.subtract(sum, out_.constant(1));
      if (!flags_.empty()) exact = out_.add(exact, addend(sign, bits));
    }
    for (size_t index = 0; line_.has("X") && index < conditions_.size(); ++index) {
      const Operand carry = condition(index);
      sum = out_.add(sum, carry);
      exact = out_.add(exact, carry);
    }
    registers_.write(result_, sum);
    if (flags_.empty()) return;
    const Operand carries = out_.compute(Op::kLowHalf, kU64, out_.shift_right(exact, 32, kU64));
    give_flag(out_.shift_right(out_.add(carries, out_.constant(1)), 1, kU64));
    give_flag(out_.shift_right(carries, 1, kU64));
  }

  void add() {
    if (is_wide_) {
      Operand sum = line_.has("X") ? out_.mix({}) : Operand{};
      for (size_t index = 0; index < values_.size(); ++index) sum = out_.add(sum, value(index));
      return give(sum);
    }
    std::vector<std::pair<char, Operand>> parts;
    parts.reserve(values_.size());
    for (const Term& term : values_) parts.emplace_back(term.sign, registers_.bare(term, 0));
    give_sum(parts);
  }

  void multiply_add() {
    Operand carry_in = line_.has("X") && !conditions_.empty() ? condition(0) : Operand{};
    if (!line_.has("WIDE") && !line_.has("HI")) {
      const Operand product = out_.multiply(value(0), value(1));
      return give(out_.add(out_.add(product, values_.size() > 2 ? value(2) : Operand{}), carry_in));
    }
    Operand product = out_.multiply(out_.extend(value(0), type_), out_.extend(value(1), type_));
    if (values_[0].sign != 0 || values_[1].sign != 0) product = out_.mix(product);
    const Operand sum =
        out_.add(out_.add(product, values_.size() > 2 ? registers_.pair(values_[2]) : Operand{}), carry_in);
    const Type whole{64, type_.is_signed};
    line_.has("HI") ? registers_.write(result_, out_.shift_right(sum, 32, whole))
                    : registers_.write_pair(result_, sum, whole);
    if (!line_.has("X") && values_.back().sign == 0) give_flag(out_.compute(Op::kLess, kU64, sum, product));
  }

  void shift_add() {
    const uint32_t count = values_.back().value;
    const Operand low = registers_.bare(values_[0], 0);
    char sign = values_[0].sign;
    Operand shifted = out_.shift_left(low, count);
    if (line_.has("HI")) {
      shifted = out_.shift_right(low, 32 - count, line_.has("SX32") ? kS32 : kU32);
      if (values_.size() == 4) shifted = out_.add(shifted, out_.shift_left(registers_.bare(values_[2], 0), count));
      if (sign == '-' || (values_.size() == 4 && values_[2].sign != sign)) sign = '|';
    }
    if (!values_.back().is(Term::Kind::kInteger) || count > 31) sign = '|';
    give_sum({{sign, shifted}, {values_[1].sign, registers_.bare(values_[1], 0)}});
  }

  void funnel_shift() {
    const bool is_signed = line_.has("S32") || line_.has("S64");
    const Operand low = registers_.word(values_[0]);
    const Operand high = registers_.word(values_[2]);
    Operand count = registers_.word(values_[1]);
    count = line_.has("W") ? out_.mask(count, type_.bits - 1) : out_.minimum(count, out_.constant(type_.bits), kU32);
    Operand result;
    if (line_.has("L")) {
      result = line_.has("HI")
                   ? out_.shift_right(out_.compute(Op::kShiftLeft, kU64, out_.join_halves(low, high), count), 32, kU64)
                   : out_.compute(Op::kShiftLeft, kU64, low, count);
    } else {
      result = line_.has("HI") ? out_.compute(Op::kShiftRight, {32, is_signed}, high, count)
                               : out_.compute(Op::kShiftRight, {64, is_signed}, out_.join_halves(low, high), count);
    }
    registers_.write(result_, result);
  }

  void compare() {
    const std::string_view name = line_.modifiers.empty() ? "" : line_.modifiers[0];
    const Operand a = value(0);
    const Operand b = value(1);
    Operand holds = out_.compare(name, a, b, type_);
    // These are the upper halves. If they are equal, the result for the lower halves decides.
    if (line_.has("EX"))
      holds = conditions_.size() < 2 ? out_.data() : out_.select(out_.compare("eq", a, b, type_), condition(1), holds);
    give_comparison(holds);
  }

  // An immediate is printed in decimal, with enough digits to be exact.
  Operand float_value(const Term& term, Type type) {
    if (term.is(Term::Kind::kRegister) || term.is(Term::Kind::kConstant)) {
      const uint64_t sign = uint64_t{1} << (type.bits - 1);
      Operand bits = registers_.bare(term, 0);
      if (type.bits == 64) bits = out_.join_halves(bits, registers_.bare(term, 1));
      if (term.sign == '|') bits = out_.mask(bits, sign - 1, type);
      return term.text.starts_with('-') ? out_.compute(Op::kXor, type, bits, out_.constant(sign)) : bits;
    }
    const std::string_view text = term.text.substr(term.text.starts_with('+') ? 1 : 0);
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) return out_.data();
    return out_.constant(type.bits == 64 ? std::bit_cast<uint64_t>(number)
                                         : std::bit_cast<uint32_t>(static_cast<float>(number)));
  }

  void compare_floats() {
    const Type type = line_.opcode == "DSETP" ? kU64 : kU32;
    const Operand a = float_value(values_[0], type);
    const Operand b = float_value(values_[1], type);
    give_comparison(
        out_.compare_floats(line_.modifiers.empty() ? "" : line_.modifiers[0], a, b, type, line_.has("FTZ")));
  }

  void give_comparison(Operand holds) {
    const Op combine = line_.has("OR") ? Op::kOr : line_.has("XOR") ? Op::kXor : Op::kAnd;
    give_flag(out_.compute(combine, kBit, holds, condition(0)));
    give_flag(out_.compute(combine, kBit, out_.invert(holds, kBit), condition(0)));
  }

  Operand extreme(Operand a, Operand b) {
    const Operand wants_minimum = condition(0);
    return out_.select(wants_minimum, out_.minimum(a, b, type_), out_.maximum(a, b, type_));
  }
  void minimum_or_maximum() {
    Operand result = value(0);
    for (size_t index = 1; index < values_.size(); ++index) result = extreme(result, value(index));
    give(conditions_.size() > 1 && out_.known(condition(1)) != 0 ? out_.mix(result) : result);
  }
  void add_then_extreme() { give(extreme(out_.add(value(0), value(1)), value(2))); }

  void look_up() {
    const Operand result = out_.look_up(values_[3].value, {value(0), value(1), value(2)}, kU32);
    give(result);
    give_flag(
        out_.compute(line_.has("PAND") ? Op::kAnd : Op::kOr, kBit, out_.compare("ne", result, {}, kU32), condition(0)));
  }

  void look_up_predicates() {
    for (size_t index = 0; index < 2 && values_.size() == 2; ++index)
      give_flag(out_.look_up(values_[index].value, {condition(0), condition(1), condition(2)}, kBit));
  }

  void move() {
    if (!is_wide_) return give(values_.size() > 1 && values_[1].value != 0xf ? out_.mix(value(0)) : value(0));
    for (uint32_t half = 0; half < 2; ++half) registers_.write(result_, registers_.bare(values_[0], half), half);
  }
  void select() { give(out_.select(condition(0), value(0), value(1))); }
  void absolute() { give(out_.absolute(value(0), type_)); }
  void permute() { give(out_.permute(value(0), value(2), value(1))); }
  void count_ones() { give(out_.compute(Op::kCountOnes, kU32, value(0))); }
  void shuffle() { give(out_.compute(Op::kShuffle, kU32, value(0))); }

  void find_leading_one() {
    const Operand width = out_.compute(Op::kBitWidth, kU32, value(0));
    give(type_.is_signed ? out_.mix(width) : out_.subtract(width, out_.constant(1)));
  }

  Operand ones(Operand count) {
    return out_.subtract(out_.compute(Op::kShiftLeft, kU64, out_.constant(1), count), out_.constant(1));
  }
  void bit_mask() { give(out_.compute(Op::kShiftLeft, kU64, ones(value(1)), value(0))); }

  void sign_extend() {
    const Operand field = out_.compute(Op::kAnd, kU32, value(0), ones(value(1)));
    const uint64_t bits = out_.known(value(1)).value_or(0);
    give(!type_.is_signed          ? field
         : bits >= 1 && bits <= 32 ? out_.extend(field, {static_cast<uint8_t>(bits), true})
                                   : out_.mix(field));
  }

  static uint32_t byte_named(std::string_view name) {
    return name.size() == 2 && name[0] == 'B' ? (name[1] - '0') & 3 : 0;
  }

  void gather_predicates() {
    const uint32_t shift = 8 * byte_named(line_.modifiers.empty() ? "" : line_.modifiers[0]);
    const uint32_t first = values_[0].text == "UPR" ? kFirstUniformPredicate : kFirstPredicate;
    if (!values_[2].is(Term::Kind::kInteger) || values_[2].value >> kPredicatesInByte != 0)
      return give(out_.mix(value(1)));
    Operand result = out_.mask(value(1), static_cast<uint32_t>(~(values_[2].value << shift)));
    for (uint32_t bit = 0; bit < kPredicatesInByte; ++bit) {
      if ((values_[2].value >> bit & 1) != 0)
        result = out_.add(result, out_.shift_left(registers_.read(first + bit), shift + bit));
    }
    give(result);
  }

  void scatter_predicates() {
    require(values_[0].is(Term::Kind::kRegister));
    const uint32_t first = result_.text == "UPR" ? kFirstUniformPredicate : kFirstPredicate;
    const bool has_mask = values_.size() > 1;
    const bool is_known = !has_mask || values_[1].is(Term::Kind::kInteger);
    for (uint32_t bit = 0; bit < kPredicatesInByte; ++bit) {
      if (is_known && has_mask && (values_[1].value >> bit & 1) == 0) continue;
      const Operand masked =
          out_.mask(registers_.read(values_[0].number), 1U << (8 * byte_named(values_[0].suffix) + bit));
      registers_.write(first + bit, is_known ? out_.compare("ne", masked, {}, kU32) : out_.data());
    }
  }

  void read_special() {
    const std::string_view name = values_[0].text;
    const bool has_axis = name.size() > 2 && name[name.size() - 2] == '.' && name.back() >= 'X' && name.back() <= 'Z';
    if (has_axis && name.starts_with("SR_TID.")) return give(out_.special(Special::kThread, name.back() - 'X'));
    if (has_axis && name.starts_with("SR_CTAID.")) return give(out_.special(Special::kBlock, name.back() - 'X'));
    give(name == "SR_LANEID" ? out_.lane() : name == "SR_SWINHI" ? out_.address(0, kSharedSource) : out_.data());
  }

  void read_counter() {
    for (uint32_t half = 0; half < (line_.has("32") ? 1 : 2); ++half)
      registers_.write(result_, values_[0].text == "SRZ" ? Operand{} : out_.data(), half);
  }

  // -0 * 0 + c is how the compiler moves a constant on the floating-point pipe.
  void half_precision() {
    const bool is_move = values_.size() == 4 && values_[0].text == "-RZ" && values_[1].text == "RZ";
    const auto high = is_move ? half_bits(values_[2].text) : std::nullopt;
    const auto low = is_move ? half_bits(values_[3].text) : std::nullopt;
    give(high && low ? out_.constant(*high << 16 | *low) : out_.data());
  }

  // Only an integer division rounds its divisor up, so no other conversion is worked out.
  void to_float() {
    registers_.write(result_, line_.has("RP") ? out_.compute(Op::kToFloat, type_, value(0)) : out_.data());
  }
  void from_float() {
    const bool is_exact =
        !type_.is_signed && line_.has("TRUNC") && values_[0].sign == 0 && values_[0].is(Term::Kind::kRegister);
    give(is_exact ? out_.compute(Op::kFromFloat, type_, registers_.word(values_[0])) : out_.data());
  }

  const Line& line_;
  Registers& registers_;
  Builder& out_;
  std::vector<Term> flags_;
  size_t flags_set_ = 0;
  Term result_;
  std::vector<Term> values_;
  std::vector<Term> conditions_;
  bool is_wide_;
  Type type_;
};

const std::unordered_map<std::string_view, IntegerLifter::Form>& IntegerLifter::forms() {
  using Self = IntegerLifter;
  static const std::unordered_map<std::string_view, Form> kForms = {
      {"MOV", {&Self::move, "64", 1}},
      {"R2UR", {&Self::move, "", 1}},
      {"SEL", {&Self::select, "64", 2, 1}},
      {"IADD", {&Self::add, "X 64", 2}},
      {"IADD3", {&Self::add, "X 64", 3}},
      {"VIADD", {&Self::add, "U32 S32 32", 2}},
      {"IMAD", {&Self::multiply_add, "MOV SHL IADD U32 WIDE HI X", 3}},
      {"IMUL", {&Self::multiply_add, "U32 WIDE", 2}},
      {"LEA", {&Self::shift_add, "HI X SX32", 3}},
      {"SHF", {&Self::funnel_shift, "L R W HI U32 S32 U64 S64", 3}},
      {"ISETP", {&Self::compare, "EQ NE LT LE GT GE AND OR XOR U32 S32 U64 S64 EX", 2, 1}},
      {"FSETP", {&Self::compare_floats, kFloatComparisons, 2, 1}},
      {"DSETP", {&Self::compare_floats, kFloatComparisons, 2, 1}},
      {"IMNMX", {&Self::minimum_or_maximum, "U32 S32 U64 S64", 2, 1}},
      {"VIMNMX", {&Self::minimum_or_maximum, "U32 S32", 2, 1}},
      {"VIMNMX3", {&Self::minimum_or_maximum, "U32 S32", 3, 1}},
      {"VIADDMNMX", {&Self::add_then_extreme, "U32 S32", 3, 1}},
      {"IABS", {&Self::absolute, "", 1}},
      {"LOP3", {&Self::look_up, "LUT PAND", 4, 1}},
      {"PLOP3", {&Self::look_up_predicates, "LUT", 2, 3}},
      {"PRMT", {&Self::permute, "", 3}},
      {"POPC", {&Self::count_ones, "", 1}},
      {"FLO", {&Self::find_leading_one, "U32", 1}},
      {"BMSK", {&Self::bit_mask, "", 2}},
      {"SGXT", {&Self::sign_extend, "U32", 2}},
      {"SHFL", {&Self::shuffle, "IDX", 1}},
      {"P2R", {&Self::gather_predicates, "B1 B2 B3", 3}},
      {"P2UR", {&Self::gather_predicates, "B1 B2 B3", 3}},
      {"R2P", {&Self::scatter_predicates, "", 1}},
      {"R2UP", {&Self::scatter_predicates, "", 1}},
      {"S2R", {&Self::read_special, "", 1}},
      {"S2UR", {&Self::read_special, "", 1}},
      {"CS2R", {&Self::read_counter, "32", 1}},
      {"CS2UR", {&Self::read_counter, "32", 1}},
      {"HFMA2", {&Self::half_precision, "MMA", 0}},
      {"I2F", {&Self::to_float, "U32 U64 RP", 1}},
      {"F2I", {&Self::from_float, "FTZ U32 U64 TRUNC NTZ", 1}},
  };
  return kForms;
}

}  // namespace

bool lift_integer(std::string_view opcode, const Line& line, Registers& registers, Builder& out) {
  const auto form = IntegerLifter::forms().find(opcode);
  if (form == IntegerLifter::forms().end()) return false;
  IntegerLifter lifter(line, registers, out, !is_listed(opcode, "ISETP FSETP DSETP PLOP3"));
  if (!lifter.fits(form->second)) return false;
  (lifter.*form->second.lift)();
  lifter.finish();
  return true;
}

}  // namespace cuvet::kernels::machine
