#include "analyzer/kernels/ptx/opcodes.h"

#include <algorithm>
#include <unordered_map>

#include "analyzer/kernels/ptx/lexer.h"

namespace cuvet::kernels::ptx {
namespace {

constexpr size_t kMaxSuffixes = 24;
constexpr size_t kMaxVectorLength = 8;

struct Meaning {
  Op op;
  size_t inputs;  // the fewest; 0 when the analyses do not look at single inputs
};

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

std::unordered_map<std::string_view, Meaning> make_meanings() {
  // clang-format off
  std::unordered_map<std::string_view, Meaning> meanings = {
      {"mov", {Op::kMove, 1}}, {"cvt", {Op::kConvert, 1}}, {"cvta", {Op::kConvertAddress, 1}},
      {"add", {Op::kAdd, 2}}, {"sub", {Op::kSubtract, 2}}, {"mul", {Op::kMultiply, 2}},
      {"mad", {Op::kMultiplyAdd, 3}}, {"div", {Op::kDivide, 2}}, {"rem", {Op::kRemainder, 2}},
      {"min", {Op::kMinimum, 2}}, {"max", {Op::kMaximum, 2}}, {"abs", {Op::kAbsolute, 1}}, {"neg", {Op::kNegate, 1}},
      {"and", {Op::kAnd, 2}}, {"or", {Op::kOr, 2}}, {"xor", {Op::kXor, 2}}, {"not", {Op::kNot, 1}},
      {"shl", {Op::kShiftLeft, 2}}, {"shr", {Op::kShiftRight, 2}}, {"shf", {Op::kFunnelLeft, 3}},
      {"bfe", {Op::kExtractBits, 3}}, {"bfi", {Op::kInsertBits, 4}}, {"prmt", {Op::kPermute, 3}},
      {"lop3", {Op::kLookUp, 4}}, {"popc", {Op::kCountOnes, 1}}, {"clz", {Op::kCountZeros, 1}},
      {"setp", {Op::kCompare, 2}}, {"selp", {Op::kSelect, 3}}, {"shfl", {Op::kShuffle, 3}},
      {"ld", {Op::kLoad, 0}}, {"ldu", {Op::kLoad, 0}}, {"st", {Op::kStore, 1}},
      {"atom", {Op::kAtomic, 1}}, {"red", {Op::kAtomic, 1}}, {"ret", {Op::kReturn, 0}}};
  // clang-format on
  const auto add = [&](Op op, std::string_view names) {
    for (const std::string_view name : split(names, ' ')) meanings.emplace(name, Meaning{op, 0});
  };
  add(Op::kCompute,
      "addc subc madc mul24 mad24 sad bfind fns brev szext bmsk dp4a dp2a cnot slct redux mapa getctarank alloca "
      "stacksave stackrestore createpolicy movmatrix vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 "
      "vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4");
  add(Op::kFloat,
      "fma rcp sqrt rsqrt sin cos lg2 ex2 tanh copysign testp set isspacep istypep vote match activemask elect mma "
      "wgmma bar barrier membar fence nanosleep pmevent brkpt setmaxnreg griddepcontrol");
  add(Op::kTransfer,
      "cp wmma multimem prefetch prefetchu applypriority discard ldmatrix stmatrix mbarrier tensormap tcgen05 "
      "clusterlaunchcontrol tex tld4 txq suld sust sured suq");
  add(Op::kBranch, "exit");
  add(Op::kTrap, "trap");
  return meanings;
}

class Decoder {
 public:
  Decoder(std::string_view opcode, const std::vector<Argument>& arguments)
      : parts_(split(opcode, '.')), arguments_(arguments) {
    require(!parts_.empty() && parts_.size() <= kMaxSuffixes);
    for (const std::string_view part : parts_) {
      if (const auto type = type_named(part)) types_.push_back(*type);
      if (part == "global") spaces_.push_back(Space::kGlobal);
      if (part == "const") spaces_.push_back(Space::kConstant);
      if (part.starts_with("shared")) spaces_.push_back(Space::kShared);
      if (part == "local" || part.starts_with("param")) spaces_.push_back(Space::kLocal);
    }
  }

  Instruction run() && {
    static const auto kMeanings = make_meanings();
    const auto found = kMeanings.find(parts_[0]);
    if (found == kMeanings.end()) throw Problem{Reason::kUnknownInstruction, std::string(parts_[0])};
    out_.op = found->second.op;
    if (!types_.empty()) out_.type = types_.front();
    if (!spaces_.empty()) out_.space = spaces_.front();
    sort_arguments();
    require(out_.inputs.size() >= found->second.inputs);

    if (out_.op == Op::kLoad || out_.op == Op::kStore || out_.op == Op::kAtomic) {
      decode_access();
    } else if (out_.op == Op::kTransfer || !out_.accesses.empty()) {
      decode_transfer();
    } else if (out_.op <= Op::kShuffle) {
      decode_arithmetic();
    } else if (out_.op == Op::kBranch) {
      out_.inputs.clear();  // a branch to nowhere ends the thread
    }
    return std::move(out_);
  }

 private:
  bool has(std::string_view suffix) const {
    return std::find(parts_.begin() + 1, parts_.end(), suffix) != parts_.end();
  }
  bool is(std::string_view name) const { return parts_[0] == name; }
  static Operand constant(uint64_t value) { return {.kind = Operand::Kind::kConstant, .value = value}; }

  bool has_result() const {
    if (is("bar") || is("barrier")) return has("red");
    if (is("tcgen05")) return has("ld");
    return !is("nanosleep") && !is("stackrestore") && !is("cp");
  }

  void sort_arguments() {
    for (const Argument& argument : arguments_) {
      require(!argument.operands.empty());
      auto operand = argument.operands.begin();
      if (argument.is_address)
        out_.accesses.push_back({.base = *operand++, .offset = argument.offset, .space = out_.space});
      const bool is_result = &argument == arguments_.data() && !argument.is_address && has_result();
      auto& list = is_result ? out_.results : out_.inputs;
      list.insert(list.end(), operand, argument.operands.end());
    }
  }

  bool is_strong() const { return has("volatile") || has("relaxed") || has("acquire") || has("release"); }

  void decode_access() {
    if (has("async") || has("bulk")) return decode_transfer();
    require(out_.accesses.size() == 1 && out_.type.bits >= 8 && arguments_.size() >= 2);
    require(arguments_[out_.op == Op::kLoad || is("atom") ? 1 : 0].is_address);
    if (out_.op == Op::kLoad) out_.inputs.clear();  // a cache policy
    if (out_.op == Op::kStore) out_.inputs = arguments_[1].operands;
    const size_t count = out_.results.empty() ? arguments_[1].operands.size() : out_.results.size();
    require(count <= kMaxVectorLength);
    Access& access = out_.accesses[0];
    access.size = constant(count * out_.type.bytes());
    access.kind = out_.op == Op::kLoad ? Access::Kind::kRead : Access::Kind::kWrite;
    if (out_.op == Op::kAtomic && !has("exch")) access.kind = Access::Kind::kAtomic;
    access.is_strong = out_.op == Op::kAtomic || is_strong();
    // A 128-bit register holds two words, which the small form cannot.
    if (out_.type.bits > 64) out_.op = Op::kTransfer;
  }

  void decode_transfer() {
    out_.op = Op::kTransfer;
    auto& accesses = out_.accesses;
    if (accesses.empty()) {
      if (!is("tcgen05")) out_.op = Op::kFloat;  // a wait, a commit or a matrix product
      return;
    }
    if (is("cp") && spaces_.size() == 2 && accesses.size() >= 2) return decode_copy();
    Access& first = accesses[0];
    first.size = constant(std::max(1U, out_.type.bytes()));
    if (is("tex") || is("tld4") || is("suld") || is("sust") || is("sured")) {
      first.way = Access::Way::kHandle;
      first.kind = is("sust") || is("sured") ? Access::Kind::kWrite : Access::Kind::kRead;
    } else if (is("wmma") || is("multimem") || is("st") || is("red") || is("tensormap") || is("discard")) {
      first.way = Access::Way::kStrided;
      first.kind = has("load") || has("ld_reduce") ? Access::Kind::kRead : Access::Kind::kWrite;
      if (is("red") || has("red")) first.kind = Access::Kind::kAtomic;
      first.is_strong = is_strong();
      out_.inputs.clear();
    }
  }

  void decode_copy() {
    for (size_t index = 0; index < 2; ++index) {
      Access& access = out_.accesses[index];
      access.space = spaces_[index];
      if (access.space != Space::kGlobal) continue;
      require(!out_.inputs.empty());
      access.kind = index == 1 ? Access::Kind::kRead : (has("reduce") ? Access::Kind::kAtomic : Access::Kind::kWrite);
      if (has("tensor")) access.way = Access::Way::kMapped;
      if (!has("cp_mask")) access.size = out_.inputs[0];
      // After the size of a plain copy may come how much of it to read, and then a cache policy.
      if (!has("bulk") && out_.inputs.size() == (has("L2::cache_hint") ? 3 : 2)) access.limit = out_.inputs[1];
    }
    out_.inputs.clear();
  }

  void decode_comparison() {
    static const std::unordered_map<std::string_view, std::string_view> kUnsigned = {
        {"lo", "lt"}, {"ls", "le"}, {"hi", "gt"}, {"hs", "ge"}};
    const auto found = kUnsigned.find(parts_[1]);
    out_.comparison = found != kUnsigned.end() ? found->second : parts_[1];
    if (has("or")) out_.combine = Op::kOr;
    if (has("xor")) out_.combine = Op::kXor;
    out_.high = false;
    out_.flushes_to_zero = has("ftz");
  }

  void decode_move() {
    const size_t count = std::max(out_.inputs.size(), out_.results.size());
    if (count == 1 && out_.type.bits <= 64) return;
    if (out_.inputs.size() > 1) out_.op = Op::kPack;
    if (out_.results.size() > 1) out_.op = Op::kUnpack;
    const bool splits_evenly = (count == 2 || count == 4) && out_.type.bits >= count * 8;
    if (!splits_evenly || out_.type.bits > 64 || has("v2") || has("v4")) out_.op = Op::kCompute;
  }

  void decode_arithmetic() {
    require(!out_.results.empty() && !types_.empty());
    out_.high = has("hi");
    out_.wide = has("wide");
    out_.clamp = has("clamp");
    out_.source_type = types_.back();
    if (out_.op == Op::kMove) return decode_move();
    require(out_.result_bits() <= 64);
    if (out_.op == Op::kSelect || out_.op == Op::kConvertAddress) return;
    if (out_.op == Op::kCompare && (has("f32") || has("f64"))) return decode_comparison();
    if (out_.type.is_float || out_.source_type.is_float) {
      // A pointer fits the 53 bits of a double.
      out_.op = out_.type.bits == 64 || out_.source_type.bits == 64 ? Op::kCompute : Op::kFloat;
      if (is("setp")) out_.op = Op::kFloat;
      return;
    }
    require(out_.source_type.bits <= 64);
    if (out_.op == Op::kCompare) return decode_comparison();
    if (out_.op == Op::kFunnelLeft && has("r")) out_.op = Op::kFunnelRight;
    const bool is_variant = has("sat") || has("relu") || has("pack") || (is("prmt") && parts_.size() > 2) ||
                            (is("shfl") && !has("idx")) || (is("lop3") && out_.results.size() > 1);
    if (is_variant) out_.op = Op::kCompute;
  }

  std::vector<std::string_view> parts_;
  const std::vector<Argument>& arguments_;
  std::vector<Type> types_;
  std::vector<Space> spaces_;
  Instruction out_;
};

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  if (name.size() < 2) return std::nullopt;
  if (name == "pred") return Type{.bits = 1};
  if (name == "tf32" || name.ends_with("16x2") || name.ends_with("x4")) return Type{.bits = 32, .is_float = true};
  if (name == "f32x2") return Type{.bits = 64, .is_float = true};
  if (name == "bf16" || (name.ends_with("x2") && (name[0] == 'e' || name[1] == 'e'))) {
    return Type{.bits = 16, .is_float = true};
  }
  if (std::string_view("busf").find(name[0]) == std::string_view::npos) return std::nullopt;
  const uint64_t bits = literal_bits(name.substr(1)).value_or(0);
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64 && bits != 128) return std::nullopt;
  return Type{.bits = static_cast<uint8_t>(bits), .is_signed = name[0] == 's', .is_float = name[0] == 'f'};
}

Instruction decode(std::string_view opcode, const std::vector<Argument>& arguments) {
  return Decoder(opcode, arguments).run();
}

}  // namespace cuvet::kernels::ptx
