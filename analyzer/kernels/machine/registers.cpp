#include "analyzer/kernels/machine/registers.h"

#include <algorithm>

#include "analyzer/kernels/problem.h"

namespace cuvet::kernels::machine {
namespace {

constexpr uint32_t kParameterBank = 0;
constexpr uint32_t kLiteralBank = 2;
constexpr uint32_t kVariableBank = 3;
constexpr uint32_t kAddressBank = 4;
constexpr uint32_t kStackTop = 16 << 20;

// Where the driver puts what a launch needs in constant bank 0. The last four are addresses of two words.
struct DriverConstants {
  uint32_t block_size;
  uint32_t grid_size;
  uint32_t stack_pointer;
  uint32_t stack_window;
  std::optional<uint32_t> shared_window;
  std::optional<uint32_t> bank_window;
  std::optional<uint32_t> parameters_window;
};

DriverConstants driver_constants(uint32_t architecture) {
  if (architecture < 90) return {0x0, 0xc, 0x28, 0x20, 0x18, 0x40, {}};
  if (architecture < 100) return {0x0, 0xc, 0x28, 0x20, {}, 0xc0, 0x198};
  return {0x360, 0x370, 0x37c, 0x2f8, {}, {}, 0x348};
}

bool is_zero(uint32_t number) { return number == kZero || number == kUniformZero; }
bool is_true(uint32_t number) { return number == kFirstPredicate + kTrue || number == kFirstUniformPredicate + kTrue; }

}  // namespace

void Registers::begin(const Line& line, uint32_t offset) {
  out_.start_statement();
  guard_code_ = 0;
  guard_ = line.guard ? predicate(*line.guard) : out_.constant(1);
  if (!out_.known(guard_)) guard_code_ = static_cast<int>(line.guard->number) * (line.guard->sign == '!' ? -1 : 1);
  const auto patch = code_.patches.find(offset);
  patch_ = patch == code_.patches.end() ? nullptr : &patch->second;
}

// Instructions under one guard read each other's results as they are. Otherwise whatever the register held before
// would seem to flow into them.
Operand Registers::read(uint32_t number) {
  if (is_zero(number)) return {};
  if (is_true(number)) return out_.constant(1);
  require(number < kRegisterCount);
  return {guard_code_ != 0 && guards_[number] == guard_code_ ? kRegisterCount + number : number};
}

bool Registers::is_written(uint32_t number) const {
  return std::ranges::any_of(results_, [&](const auto& result) { return result.first == number; });
}

void Registers::write(uint32_t number, Operand value) {
  require(number < kRegisterCount);
  if (is_zero(number) || is_true(number) || out_.known(guard_) == 0) return;
  const bool is_register = !value.is_constant() && value.index() < kCountWithShadows;
  results_.emplace_back(number, is_register && !results_.empty() ? out_.compute(Op::kMove, kU64, value) : value);
}

void Registers::write(const Term& term, Operand value, uint32_t index) {
  require(term.is(Term::Kind::kRegister) || term.is(Term::Kind::kPredicate));
  if (!is_zero(term.number)) write(term.number + index, value);
}

void Registers::write_pair(const Term& term, Operand value, Type type) {
  write(term, out_.compute(Op::kLowHalf, kU64, value));
  write(term, out_.shift_right(value, 32, type), 1);
}

void Registers::end() {
  if (is_written(guard_.code)) guard_ = out_.compute(Op::kMove, kU64, guard_);
  for (const auto& [number, value] : results_) {
    const Operand shadow{kRegisterCount + number};
    if (guard_code_ == 0) {
      out_.assign(number, value);
    } else {
      const Operand merged = out_.select(guard_, value, guards_[number] == -guard_code_ ? shadow : Operand{number});
      out_.assign(shadow.index(), value);
      out_.assign(number, merged);
    }
    guards_[number] = guard_code_;
  }
  for (const auto& [number, value] : results_) {
    if (number < kFirstPredicate) continue;
    for (int& code : guards_) code = std::abs(code) == static_cast<int>(number) ? 0 : code;
  }
  results_.clear();
}

Operand Registers::with_sign(char sign, Operand value) {
  if (sign == 0) return value;
  return sign == '-' ? out_.subtract({}, value) : sign == '~' ? out_.invert(value, kU64) : out_.mix(value);
}

// Linked code gets the address of a variable in two halves, each patched into an instruction.
Operand Registers::patched(const Term& term, uint32_t half) {
  if (patch_->part == Patch::Part::kOther || patch_->function || term.value != 0 || half != 0) return out_.data();
  const Operand address = out_.add(out_.symbol_address(patch_->symbol), out_.constant(patch_->addend));
  return patch_->part == Patch::Part::kLowHalf ? address : out_.shift_right(address, 32, kU64);
}

Operand Registers::bare(const Term& term, uint32_t half) {
  switch (term.kind) {
    case Term::Kind::kRegister:
      if (!term.suffix.empty() && term.suffix != "64") return out_.mix(read(term.number));
      return is_zero(term.number) ? Operand{} : read(term.number + half);
    case Term::Kind::kInteger:
      return patch_ != nullptr ? patched(term, half) : out_.constant(static_cast<uint32_t>(term.value >> 32 * half));
    case Term::Kind::kConstant: return constant(term, 4 * half, kU32);
    default: return out_.data();
  }
}

Operand Registers::pair(const Term& term) {
  const Operand low = bare(term, 0);
  return with_sign(term.sign, out_.join_halves(low, bare(term, 1)));
}

Operand Registers::predicate(const Term& term) {
  if (!term.is(Term::Kind::kPredicate)) return out_.data();
  return term.sign == '!' ? out_.invert(read(term.number), kBit) : read(term.number);
}

Operand Registers::driver_constant(uint32_t offset) {
  const DriverConstants known = driver_constants(code_.architecture);
  if (offset % 4 != 0) return out_.data();
  if (offset - known.block_size < 12) return out_.special(Special::kBlockSize, (offset - known.block_size) / 4);
  if (offset - known.grid_size < 12) return out_.special(Special::kGridSize, (offset - known.grid_size) / 4);
  if (offset == known.stack_pointer) return out_.constant(kStackTop);
  const auto half_of = [&](uint64_t address, Source source) {
    return offset % 8 == 0 ? out_.constant(static_cast<uint32_t>(address)) : out_.address(address >> 32, source);
  };
  const uint32_t word = offset & ~4U;
  if (word == known.stack_window) return half_of(kPrivateWindow, kStackSource);
  if (word == known.parameters_window) return half_of(kPrivateWindow, kParametersSource);
  if (word == known.bank_window) return half_of(kPrivateWindow - code_.parameters_start, kParametersSource);
  if (word == known.shared_window && offset != word) return out_.address(0, kSharedSource);
  return out_.data();
}

// An index that the instruction adds may lead into another variable than the one at its offset.
Operand Registers::variable_constant(Operand index, uint32_t offset, Type type) {
  const Operand place = out_.add(out_.extend(index, kS32), out_.constant(offset));
  Operand address = out_.data();
  for (const auto& [start, name] : code_.constants) {
    const Operand within = out_.add(out_.symbol_address(name), out_.subtract(place, out_.constant(start)));
    address = start == code_.constants.begin()->first
                  ? within
                  : out_.select(out_.compare("lt", place, out_.constant(start), kS64), address, within);
  }
  if (!code_.constants.empty()) out_.touch(Kind::kRead, address, out_.constant(type.bits / 8), guard_);
  return out_.data();
}

Operand Registers::constant(const Term& term, uint32_t extra_offset, Type type) {
  if (patch_ != nullptr) return out_.data();
  const uint32_t offset = term.value + extra_offset;
  const Operand index = out_.add(read(term.number), term.uniform ? read(*term.uniform) : Operand{});
  const bool is_fixed = out_.known(index) == 0;
  if (term.bank == kParameterBank) {
    if (is_fixed && offset < code_.parameters_start) return type.bits == 32 ? driver_constant(offset) : out_.data();
    const Operand place = out_.add(index, out_.constant(uint64_t{offset} - code_.parameters_start));
    return out_.load(Space::kParameters, place, type);
  }
  if (term.bank == kLiteralBank) return out_.compute(Op::kLiteral, type, out_.add(index, out_.constant(offset)));
  if (term.bank == kVariableBank) return variable_constant(index, offset, type);
  const auto symbol = code_.addresses.find(offset & ~4U);
  if (term.bank != kAddressBank || !is_fixed || type.bits != 32 || symbol == code_.addresses.end() ||
      symbol->second.empty())
    return out_.data();
  const Operand address = out_.symbol_address(symbol->second);
  return offset % 8 == 0 ? address : out_.shift_right(address, 32, kU64);
}

}  // namespace cuvet::kernels::machine
