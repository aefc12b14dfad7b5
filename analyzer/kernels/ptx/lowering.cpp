#include "analyzer/kernels/ptx/lowering.h"

#include <algorithm>

#include "analyzer/kernels/arithmetic.h"
#include "analyzer/kernels/builder.h"
#include "analyzer/kernels/images/image.h"
#include "analyzer/kernels/ptx/inliner.h"

namespace cuvet::kernels::ptx {
namespace {

// The names of the small form, which those of the syntax hide here.
using Small = kernels::Op;
using SmallSpace = kernels::Space;
using SmallType = kernels::Type;
using Result = kernels::Operand;

// ptxas aligns parameters in the constant bank, where the buffer starts at an address that differs between
// architectures and is only a multiple of this.
constexpr uint32_t kBufferAlignment = 16;

SmallType small(Type type) { return {std::clamp<uint8_t>(type.bits, 1, 64), type.is_signed}; }

kernels::Kind kind_of(const Access& access) {
  if (access.kind == Access::Kind::kAtomic) return kernels::Kind::kAtomic;
  if (access.kind == Access::Kind::kRead) return access.is_strong ? kernels::Kind::kSignalRead : kernels::Kind::kRead;
  return access.is_strong ? kernels::Kind::kSignalWrite : kernels::Kind::kWrite;
}

class Lowering {
 public:
  explicit Lowering(const Program& program)
      : in_(program), out_(program.register_count), is_predicate_(program.register_count) {}

  Lowered run(std::span<const ParameterSlot> driver_layout) && {
    const uint32_t parameter_bytes = lay_out(driver_layout);
    labels_.resize(in_.instructions.size() + 1);
    for (const Instruction& instruction : in_.instructions) {
      for (const Operand& operand : instruction.inputs) {
        if (operand.kind == Operand::Kind::kLabel && labels_[operand.id] == 0) labels_[operand.id] = out_.new_label();
      }
    }
    for (size_t index = 0; index < labels_.size(); ++index) {
      if (labels_[index] != 0) out_.place(labels_[index]);
      if (index < in_.instructions.size()) lower(in_.instructions[index]);
    }
    return {std::move(out_).finish(), parameter_bytes};
  }

 private:
  // Gives each object its place in the private window, and returns the size of the parameters.
  uint32_t lay_out(std::span<const ParameterSlot> driver_layout) {
    require(driver_layout.empty() || driver_layout.size() == in_.parameter_count);
    uint64_t parameters_end = 0;
    uint64_t stack_end = kStackStart;
    for (size_t index = 0; index < in_.objects.size(); ++index) {
      const Object& object = in_.objects[index];
      const bool is_parameter = index < in_.parameter_count;
      uint64_t& end = is_parameter ? parameters_end : stack_end;
      uint64_t offset = (end + object.alignment - 1) / object.alignment * object.alignment;
      if (is_parameter && !driver_layout.empty()) {
        offset = driver_layout[index].offset;
        require(offset >= end && driver_layout[index].size == object.size);
      }
      require(!is_parameter || !driver_layout.empty() || object.alignment <= kBufferAlignment);
      end = offset + object.size;
      require(parameters_end <= kMaxParameterBytes && stack_end < kWindowBytes, Reason::kTooComplex);
      offsets_.push_back(offset);
    }
    return parameters_end;
  }

  Result special(std::string_view name) {
    if (name == "%laneid") return out_.lane();
    static constexpr std::array<std::pair<std::string_view, Special>, 4> kNames = {{{"%tid.", Special::kThread},
                                                                                    {"%ctaid.", Special::kBlock},
                                                                                    {"%ntid.", Special::kBlockSize},
                                                                                    {"%nctaid.", Special::kGridSize}}};
    for (const auto& [prefix, which] : kNames) {
      if (name.size() == prefix.size() + 1 && name.starts_with(prefix) && name.back() >= 'x' && name.back() <= 'z')
        return out_.special(which, name.back() - 'x');
    }
    return out_.data();
  }

  Result read(const Operand& operand) {
    switch (operand.kind) {
      case Operand::Kind::kRegister: return operand.negated ? out_.invert({operand.id}, kBit) : Result{operand.id};
      case Operand::Kind::kConstant: return out_.constant(operand.value);
      case Operand::Kind::kSpecial: return special(operand.name);
      case Operand::Kind::kSymbol: return out_.add(out_.symbol_address(operand.name), out_.constant(operand.value));
      case Operand::Kind::kObject:
        return out_.address(kPrivateWindow + offsets_[operand.id] + operand.value,
                            operand.id < in_.parameter_count ? kParametersSource : kStackSource);
      default: return out_.data();
    }
  }

  Result mix_of(const std::vector<Operand>& operands) {
    Result result = out_.mix({});
    for (const Operand& operand : operands) result = out_.mix(result, read(operand));
    return result;
  }

  // Only the instructions that pick bytes apart are trusted to show which bits of their inputs they take.
  void note_uses(const Instruction& instruction) {
    const auto use = [&](const Operand& operand, uint64_t bits) {
      if (operand.kind == Operand::Kind::kRegister) out_.use({operand.id}, bits);
    };
    for (const Access& access : instruction.accesses) use(access.base, ~0ULL);
    static constexpr std::array kExact = {Op::kMove,      Op::kConvert,    Op::kAnd,         Op::kOr,
                                          Op::kShiftLeft, Op::kShiftRight, Op::kExtractBits, Op::kPermute,
                                          Op::kSelect,    Op::kPack,       Op::kUnpack,      Op::kStore};
    if (std::ranges::count(kExact, instruction.op) != 0) return;
    const bool has_width = instruction.op == Op::kFloat && instruction.source_type.bits != 0;
    for (const Operand& input : instruction.inputs)
      use(input, low_bits(~0ULL, has_width ? instruction.source_type.bits : 64));
  }

  void lower(const Instruction& instruction) {
    out_.start_statement();
    guard_ = instruction.guard ? read(*instruction.guard) : out_.constant(1);
    note_uses(instruction);
    std::vector<Result> results;
    for (const Access& access : instruction.accesses) lower_access(instruction, access, results);
    if (instruction.op == Op::kBranch) return lower_branch(instruction);
    if (instruction.op == Op::kTrap) out_.trap(guard_);
    if (instruction.op == Op::kCall) lower_call(instruction);
    if (instruction.op <= Op::kCompute) results = compute(instruction);
    // A result may be one of the inputs, or even the guard.
    const bool is_signal =
        !instruction.accesses.empty() && instruction.accesses[0].is_strong && is_global(instruction.accesses[0]);
    while (results.size() < instruction.results.size())
      results.push_back(is_signal ? out_.compute(Small::kSignal, kU64) : out_.data());
    for (size_t index = 0; index < instruction.results.size(); ++index) {
      const Operand& result = instruction.results[index];
      if (result.kind == Operand::Kind::kRegister) results[index] = out_.select(guard_, results[index], {result.id});
    }
    for (size_t index = 0; index < instruction.results.size(); ++index) {
      const Operand& result = instruction.results[index];
      if (result.kind != Operand::Kind::kRegister) continue;
      out_.assign(result.id, results[index]);
      is_predicate_[result.id] = instruction.op == Op::kCompare || instruction.type.bits == 1;
    }
  }

  void lower_branch(const Instruction& branch) {
    if (branch.inputs.size() <= 1)
      return out_.branch(guard_, branch.inputs.empty() ? Builder::kExit : labels_[branch.inputs[0].id]);
    const Result index = read(branch.inputs.back());
    for (size_t choice = 0; choice + 1 < branch.inputs.size(); ++choice) {
      const Result is_chosen = choice + 2 == branch.inputs.size()
                                   ? out_.constant(1)
                                   : out_.compare("eq", index, out_.constant(choice), kU32);
      out_.branch(out_.both(guard_, is_chosen), labels_[branch.inputs[choice].id]);
    }
  }

  void lower_call(const Instruction& call) {
    const Callee callee = callee_named(call.callee_name);
    if (callee == Callee::kTraps) out_.trap(guard_);
    if (callee == Callee::kUnknown) out_.call_unknown(mix_of(call.inputs), guard_);
    for (const Operand& result : call.results) {
      if (result.kind == Operand::Kind::kObject)
        out_.store(SmallSpace::kStack, read(result), out_.data(), kU64, guard_);
    }
  }

  static bool is_global(const Access& access) {
    return access.space != Space::kShared && access.space != Space::kLocal;
  }

  static SmallSpace space_of(const Access& access) {
    if (access.space == Space::kGeneric) return SmallSpace::kGeneric;
    return access.space == Space::kLocal ? SmallSpace::kPrivate : SmallSpace::kElsewhere;
  }

  void lower_access(const Instruction& instruction, const Access& access, std::vector<Result>& results) {
    const Result address = out_.add(read(access.base), out_.constant(access.offset));
    if (access.kind != Access::Kind::kHint && is_global(access)) touch(access, address);
    const SmallType type = small(instruction.type);
    const auto element = [&](size_t index) {
      return out_.add(address, out_.constant(index * instruction.type.bytes()));
    };
    if (instruction.op == Op::kLoad && !(access.is_strong && is_global(access))) {
      for (size_t index = 0; index < instruction.results.size(); ++index)
        results.push_back(out_.load_lane(space_of(access), address, index * instruction.type.bytes(), type));
    } else if (instruction.op == Op::kStore) {
      for (size_t index = 0; index < instruction.inputs.size(); ++index)
        out_.store(space_of(access), element(index), read(instruction.inputs[index]), type, guard_);
    } else if (access.kind == Access::Kind::kWrite || access.kind == Access::Kind::kAtomic) {
      const Result value = out_.mix(out_.data(), mix_of(instruction.inputs));
      out_.store(SmallSpace::kElsewhere, {}, value, kU64, guard_);
      out_.store(space_of(access), out_.mix(address), out_.data(), kU64, guard_);
    }
  }

  void touch(const Access& access, Result address) {
    const kernels::Kind kind = kind_of(access);
    if (access.way == Access::Way::kHandle) return out_.touch(kind, out_.data(), out_.constant(1), guard_);
    if (access.way == Access::Way::kMapped) return out_.touch_through_map(kind, address, guard_);
    Result size = read(access.size);
    if (const auto& limit = access.limit) {
      const bool is_predicate = limit->kind == Operand::Kind::kRegister && is_predicate_[limit->id];
      size = is_predicate ? out_.select(read(*limit), {}, size) : read(*limit);
    }
    if (access.way == Access::Way::kStrided) address = out_.mix(address);
    out_.touch(kind, address, size, guard_);
  }

  std::vector<Result> compute(const Instruction& instruction) {
    std::array<Result, 4> in;
    for (size_t index = 0; index < std::min(in.size(), instruction.inputs.size()); ++index)
      in[index] = read(instruction.inputs[index]);
    const SmallType type = small(instruction.type);
    if (instruction.op == Op::kCompute) return std::vector(instruction.results.size(), mix_of(instruction.inputs));
    if (instruction.op == Op::kCompare) {
      const Result holds = instruction.type.is_float ? out_.compare_floats(instruction.comparison, in[0], in[1], type,
                                                                           instruction.flushes_to_zero)
                                                     : out_.compare(instruction.comparison, in[0], in[1], type);
      const Small combine = instruction.combine == Op::kAnd  ? Small::kAnd
                            : instruction.combine == Op::kOr ? Small::kOr
                                                             : Small::kXor;
      std::vector results{holds, out_.invert(holds, kBit)};
      for (Result& result : results)
        result = instruction.inputs.size() > 2 ? out_.compute(combine, kBit, result, in[2]) : result;
      return results;
    }
    if (instruction.op != Op::kUnpack) return {compute_one(instruction, in, type)};
    std::vector<Result> parts{out_.compute(Small::kLowHalf, kU64, in[0])};
    for (size_t index = 1; index < instruction.results.size(); ++index)
      parts.push_back(out_.shift_right(in[0], index * type.bits / instruction.results.size(), {type.bits}));
    return parts;
  }

  Result product(const Instruction& instruction, Result a, Result b, SmallType type) {
    if (instruction.high) return out_.compute(Small::kMultiplyHigh, type, a, b);
    return instruction.wide ? out_.multiply(out_.extend(a, type), out_.extend(b, type)) : out_.multiply(a, b);
  }

  Result bit_field(const Instruction& instruction, const std::array<Result, 4>& in, SmallType type) {
    const size_t first = instruction.op == Op::kExtractBits ? 1 : 2;
    const auto position = out_.known(in[first]);
    const auto length = out_.known(in[first + 1]);
    if (!position || !length || *length == 0 || *position >= type.bits || *length > type.bits - *position)
      return mix_of(instruction.inputs);
    const uint64_t ones = ~0ULL >> (64 - *length);
    if (instruction.op == Op::kInsertBits) {
      const Result kept = out_.mask(in[1], ~(ones << *position), {type.bits});
      return out_.add(kept, out_.shift_left(out_.mask(in[0], ones, {type.bits}), *position));
    }
    const Result field = out_.mask(out_.shift_right(in[0], *position, {type.bits}), ones, {type.bits});
    return type.is_signed ? out_.extend(field, {static_cast<uint8_t>(*length), true}) : field;
  }

  Result compute_one(const Instruction& instruction, const std::array<Result, 4>& in, SmallType type) {
    const auto [a, b, c, d] = in;
    const auto plain = [&](Small op) { return out_.compute(op, type, in[0], in[1]); };
    switch (instruction.op) {
      case Op::kConvert: return out_.extend(out_.extend(a, small(instruction.source_type)), type);
      case Op::kConvertAddress: return instruction.space == Space::kShared ? out_.address(0, kSharedSource) : a;
      case Op::kAdd: return out_.add(a, b);
      case Op::kSubtract: return out_.subtract(a, b);
      case Op::kMultiply: return product(instruction, a, b, type);
      case Op::kMultiplyAdd: return out_.add(product(instruction, a, b, type), c);
      case Op::kDivide: return plain(Small::kDivide);
      case Op::kRemainder: return plain(Small::kRemainder);
      case Op::kMinimum: return out_.minimum(a, b, type);
      case Op::kMaximum: return out_.maximum(a, b, type);
      case Op::kAbsolute: return out_.absolute(a, type);
      case Op::kNegate: return out_.subtract({}, a);
      case Op::kAnd: return plain(Small::kAnd);
      case Op::kOr: return plain(Small::kOr);
      case Op::kXor: return plain(Small::kXor);
      case Op::kNot: return out_.invert(a, type);
      case Op::kShiftLeft: return plain(Small::kShiftLeft);
      case Op::kShiftRight: return plain(Small::kShiftRight);
      case Op::kFunnelLeft:
      case Op::kFunnelRight: {
        const Result count = instruction.clamp ? out_.minimum(c, out_.constant(32), kU32) : out_.mask(c, 31);
        if (instruction.op == Op::kFunnelRight)
          return out_.compute(Small::kShiftRight, kU64, out_.join_halves(a, b), count);
        return out_.shift_right(out_.compute(Small::kShiftLeft, kU64, out_.join_halves(a, b), count), 32, kU64);
      }
      case Op::kExtractBits:
      case Op::kInsertBits: return bit_field(instruction, in, type);
      case Op::kPermute: return out_.permute(a, b, c);
      case Op::kLookUp:
        return out_.known(d) ? out_.look_up(*out_.known(d), {a, b, c}, kU32) : mix_of(instruction.inputs);
      case Op::kCountOnes: return plain(Small::kCountOnes);
      case Op::kCountZeros: return out_.subtract(out_.constant(type.bits), plain(Small::kBitWidth));
      case Op::kSelect: return out_.select(c, a, b);
      case Op::kShuffle: return out_.compute(Small::kShuffle, kU32, a);
      case Op::kPack: {
        const auto bits = static_cast<uint8_t>(type.bits / instruction.inputs.size());
        Result whole;
        for (size_t index = 0; index < instruction.inputs.size(); ++index)
          whole = out_.add(whole, out_.shift_left(out_.extend(in[index], {bits}), index * bits));
        return whole;
      }
      default: return a;
    }
  }

  const Program& in_;
  Builder out_;
  std::vector<uint32_t> offsets_;       // by object
  std::vector<Builder::Label> labels_;  // by instruction; 0 where nothing branches to
  std::vector<bool> is_predicate_;      // by register, as far as the text has come
  Result guard_;
};

}  // namespace

Lowered lower(std::string_view text, std::string_view kernel_name, std::span<const ParameterSlot> driver_layout) {
  require(text.size() <= kMaxEntryBytes, Reason::kTooComplex);
  const Program program = build_program(text, kernel_name);
  return Lowering(program).run(driver_layout);
}

}  // namespace cuvet::kernels::ptx
