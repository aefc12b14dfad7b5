#include "analyzer/kernels/machine/memory.h"

#include <algorithm>

#include "analyzer/kernels/problem.h"

namespace cuvet::kernels::machine {
namespace {

constexpr uint32_t kBulkUnitBits = 4;  // bulk copies count in units of 16 bytes

// What loads and stores may say beside their size. None of it changes which bytes they touch.
constexpr std::string_view kPlainModifiers =
    "E U U8 S8 U16 S16 32 64 128 256 ENL2 CONSTANT WEAK STRONG MMIO PRIVATE CTA SM VC GPU SYS EF EN EL LU EU NA "
    "EFL2 ELL2 LTC64B LTC128B LTC256B BYPASS ZFILL";

class MemoryLifter {
 public:
  MemoryLifter(const Line& line, Registers& registers, Builder& out)
      : line_(line), registers_(registers), out_(out), size_(access_bytes(line)) {
    for (const Term& term : line.terms) {
      if (term.is(Term::Kind::kMemory)) places_.push_back(term);
      if (term.is(Term::Kind::kRegister)) (places_.empty() ? results_ : values_).push_back(term);
      if (term.is(Term::Kind::kPredicate)) (places_.empty() ? flags_ : conditions_).push_back(term);
    }
  }

  bool run(bool is_combined) {
    const std::string_view opcode = line_.opcode;
    if (is_listed(opcode, "LDC ULDC LDCU")) return load_constant(), true;
    if (is_listed(opcode, "LDG LD LDL")) return load(), true;
    if (is_listed(opcode, "STG ST STL STS")) return store(), true;
    if (is_listed(opcode, "ATOMG ATOM REDG RED")) return update(is_combined), true;
    if (opcode == "LDGSTS") return copy_to_shared(), true;
    if (opcode == "UBLKCP" || opcode == "UBLKRED") return copy_in_bulk(), true;
    if (is_listed(opcode, "UTMALDG UTMASTG UTMAREDG")) return copy_tensor(), true;
    return false;
  }

 private:
  [[nodiscard]] const Term& place(size_t index) const {
    require(index < places_.size());
    return places_[index];
  }

  [[nodiscard]] Space space() const {
    if (line_.opcode == "LD" || line_.opcode == "ST") return Space::kGeneric;
    return line_.opcode == "LDL" || line_.opcode == "STL" ? Space::kStack : Space::kElsewhere;
  }

  [[nodiscard]] Type element_type() const {
    return {static_cast<uint8_t>(8 * std::min(size_, 4U)), line_.has("S8") || line_.has("S16")};
  }
  [[nodiscard]] uint32_t words() const { return (size_ + 3) / 4; }

  Operand address_in(const Term& term) {
    const bool is_narrow = space() == Space::kStack;
    const auto whole = [&](uint32_t number) {
      return is_narrow ? registers_.read(number) : registers_.pair({.kind = Term::Kind::kRegister, .number = number});
    };
    const bool is_offset = term.suffix == "U32";
    require(is_offset || term.suffix == "64" ||
            (term.suffix.empty() && (is_narrow || !term.uniform || term.number == kZero)));
    const Operand own = is_offset ? out_.extend(registers_.read(term.number), kU32) : whole(term.number);
    return out_.add(out_.add(own, term.uniform ? whole(*term.uniform) : Operand{}), out_.constant(term.value));
  }

  void require_plain() const {
    if (!line_.has_only(kPlainModifiers) || (space() != Space::kStack && !line_.has("E")))
      throw Problem{Reason::kUnknownInstruction, std::string(line_.opcode)};
  }

  // A load or a store of 32 bytes names two groups of registers.
  template <class Use>
  void for_each_word(const std::vector<Term>& groups, Use use) {
    const uint32_t each = size_ == 32 ? 4 : words();
    require(groups.size() * each >= words());
    for (uint32_t word = 0; word < words(); ++word) use(groups[word / each], word % each, word * 4);
  }

  void give_unknown_flags() {
    for (const Term& flag : flags_) registers_.write(flag, out_.data());
  }

  // What a predicate after the address means is known only for copies to shared memory.
  Operand condition() { return conditions_.empty() ? registers_.guard() : out_.both(registers_.guard(), out_.data()); }

  void load_constant() {
    require(line_.terms.size() == 2 && !results_.empty() && line_.has_only("U8 S8 U16 S16 32 64 128"));
    const Term& source = line_.terms[1];
    const bool is_indexed = source.number != kZero || (source.uniform && source.uniform != kUniformZero);
    for (uint32_t word = 0; word < words(); ++word) {
      if (!source.is(Term::Kind::kConstant)) {
        registers_.write(results_[0], out_.data(), word);
      } else if (is_indexed && word % 2 == 1) {
        registers_.write(results_[0], out_.shift_right(registers_.constant(source, 4 * (word - 1), kU64), 32, kU64),
                         word);
      } else {
        const Operand value = registers_.constant(source, 4 * word, element_type());
        registers_.write(results_[0], is_indexed && words() > 1 ? out_.compute(Op::kLowHalf, kU64, value) : value,
                         word);
      }
    }
  }

  void load() {
    require_plain();
    const Operand address = address_in(place(0));
    const bool is_signal = line_.has("STRONG") || line_.has("MMIO");
    if (space() != Space::kStack)
      out_.touch(is_signal ? Kind::kSignalRead : Kind::kRead, address, out_.constant(size_), condition());
    for_each_word(results_, [&](const Term& group, uint32_t index, uint32_t offset) {
      const Operand value =
          is_signal ? out_.compute(Op::kSignal, kU64) : out_.load_lane(space(), address, offset, element_type());
      registers_.write(group, conditions_.empty() ? value : out_.mix(value), index);
    });
    give_unknown_flags();
  }

  void store() {
    Operand address;
    if (line_.opcode != "STS") {
      require_plain();
      address = address_in(place(0));
      const Kind kind = line_.has("STRONG") || line_.has("MMIO") ? Kind::kSignalWrite : Kind::kWrite;
      if (space() != Space::kStack) out_.touch(kind, address, out_.constant(size_), condition());
    }
    for_each_word(values_, [&](const Term& group, uint32_t index, uint32_t offset) {
      out_.store(space(), out_.add(address, out_.constant(offset)), registers_.bare(group, index), element_type(),
                 condition());
    });
  }

  void update(bool is_combined) {
    require(line_.has("E"));
    const Operand address = address_in(place(0));
    // It does not matter which thread makes the update if all have the same address.
    const Operand happens =
        is_combined && conditions_.empty() ? out_.either(condition(), out_.is_same_in_warp(address)) : condition();
    out_.touch(line_.has("EXCH") ? Kind::kSignalWrite : Kind::kAtomic, address, out_.constant(size_), happens);
    for (uint32_t word = 0; word < words(); ++word) {
      for (const Term& value : values_) out_.store(Space::kElsewhere, {}, registers_.bare(value, word), kU32, happens);
      for (const Term& result : results_) registers_.write(result, out_.compute(Op::kSignal, kU64), word);
    }
    give_unknown_flags();
  }

  // With ZFILL, the low bits of the address say how many bytes at the end are not read.
  void copy_to_shared() {
    require_plain();
    const Operand address = address_in(place(1));
    const Operand unread = line_.has("ZFILL") ? out_.mask(address, size_ - 1) : Operand{};
    const Operand reads = conditions_.empty() ? out_.constant(1) : registers_.predicate(conditions_[0]);
    out_.touch(Kind::kRead, out_.subtract(address, unread), out_.subtract(out_.constant(size_), unread),
               out_.both(registers_.guard(), reads));
  }

  // The first two modifiers name the spaces of the destination and the source.
  void copy_in_bulk() {
    require(line_.modifiers.size() >= 2 && !values_.empty());
    const bool is_reduction = line_.opcode == "UBLKRED";
    Operand size = out_.shift_left(out_.mask(registers_.word(values_[0]), 0xFFFF), kBulkUnitBits);
    if (!is_reduction && !line_.has_only("S G MULTICAST")) size = out_.data();
    for (size_t side = 0; side < 2; ++side) {
      if (line_.modifiers[side] != "G") continue;
      out_.touch(side == 1      ? Kind::kRead
                 : is_reduction ? Kind::kAtomic
                                : Kind::kWrite,
                 address_in(place(side)), size, registers_.guard());
    }
  }

  void copy_tensor() {
    const Kind kind = line_.opcode == "UTMALDG"   ? Kind::kRead
                      : line_.opcode == "UTMASTG" ? Kind::kWrite
                                                  : Kind::kAtomic;
    out_.touch_through_map(kind, address_in(place(1)), registers_.guard());
  }

  const Line& line_;
  Registers& registers_;
  Builder& out_;
  uint32_t size_;
  std::vector<Term> places_;
  // Before the first place, and after it:
  std::vector<Term> results_;
  std::vector<Term> values_;
  std::vector<Term> flags_;
  std::vector<Term> conditions_;
};

}  // namespace

uint32_t access_bytes(const Line& line) {
  for (const std::string_view modifier : line.modifiers) {
    if (is_listed(modifier, "U8 S8")) return 1;
    if (is_listed(modifier, "U16 S16")) return 2;
    if (is_listed(modifier, "64 U64 S64 F64 F32x2 F16x4 BF16x4")) return 8;
    if (is_listed(modifier, "128 F32x4 F16x8 BF16x8")) return 16;
    if (modifier == "256") return 32;
  }
  return 4;
}

bool lift_memory(const Line& line, Registers& registers, Builder& out, bool is_combined) {
  return MemoryLifter(line, registers, out).run(is_combined);
}

}  // namespace cuvet::kernels::machine
