#include "simulator/ptx_body.h"

#include <algorithm>

namespace cuvet::simulator {
namespace {

constexpr std::string_view kInstructions =
    " abs activemask add addc alloca and applypriority atom bar barrier bfe bfi bfind bmsk bra brev brkpt brx call "
    "clusterlaunchcontrol clz cnot copysign cos cp createpolicy cvt cvta discard div dp2a dp4a elect ex2 exit fence "
    "fma fns getctarank griddepcontrol isspacep istypep ld ldmatrix ldu lg2 lop3 mad mad24 madc mapa match max "
    "mbarrier membar min mma mov movmatrix mul mul24 multimem nanosleep neg not or pmevent popc prefetch prefetchu "
    "prmt rcp red redux rem ret rsqrt sad selp set setmaxnreg setp shf shfl shl shr sin slct sqrt st stackrestore "
    "stacksave stmatrix sub subc suld suq sured sust szext tanh tcgen05 tensormap testp tex tld4 trap txq vabsdiff "
    "vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vote vset vset2 vset4 "
    "vshl vshr vsub vsub2 vsub4 wgmma wmma xor ";

std::string_view mnemonic(std::string_view opcode) { return opcode.substr(0, opcode.find('.')); }

bool has(std::string_view opcode, std::string_view modifier) { return opcode.find(modifier) != std::string_view::npos; }

bool accesses_global_memory(std::string_view opcode) {
  const std::string_view name = mnemonic(opcode);
  return (name == "ld" || name == "st" || name == "atom" || name == "red") && !has(opcode, ".param") &&
         !has(opcode, ".shared") && !has(opcode, ".local") && !has(opcode, ".const");
}

}  // namespace

bool is_instruction(std::string_view opcode) { return has(kInstructions, " " + std::string(mnemonic(opcode)) + " "); }

BodyReader::Origin BodyReader::origin_of(std::string_view name) const {
  const auto found = registers_.find(name);
  return found == registers_.end() ? Origin{} : found->second;
}

BodyReader::Origin BodyReader::result_of(std::string_view opcode, std::span<const std::string_view> sources) {
  const std::string_view name = mnemonic(opcode);
  if (opcode.starts_with("ld.param") && sources.size() == 3) {
    for (Parameter& parameter : kernel_.parameters) {
      if (parameter.is_scalar && parameter.name == sources[1]) return {.parameter = &parameter};
    }
  } else if ((name == "mov" || name == "cvt" || opcode.starts_with("cvta.to.global")) && sources.size() == 1) {
    Origin origin = origin_of(sources[0]);
    origin.is_global_address = origin.is_global_address || name == "cvta";
    return origin;
  } else if (name == "add" || name == "mad") {
    for (const std::string_view source : sources) {
      if (const Origin origin = origin_of(source); origin.is_global_address) return {origin.parameter, true, true};
    }
  }
  return {};
}

void BodyReader::read(std::string_view opcode, std::span<const std::string_view> operands, bool predicated) {
  const std::string_view name = mnemonic(opcode);
  if (name == "trap" && !predicated && !may_have_branched_) kernel_.always_traps = true;
  if (name == "call" && !predicated && !may_have_branched_ && std::ranges::count(operands, "__assertfail") != 0)
    kernel_.always_asserts = true;
  if (name == "bra" || name == "brx" || name == "ret" || name == "exit" || name == "call") may_have_branched_ = true;
  if (operands.empty()) return;

  if (accesses_global_memory(opcode)) {
    const auto bracket = std::find(operands.begin(), operands.end() - 1, "[");
    Parameter* parameter = bracket + 1 == operands.end() ? nullptr : origin_of(bracket[1]).parameter;
    if (parameter != nullptr && parameter->size == sizeof(void*)) parameter->is_dereferenced = true;
  }
  if (name == "setp") {
    for (const std::string_view operand : operands.subspan(1)) {
      const Origin origin = origin_of(operand);
      if (origin.parameter != nullptr && !origin.is_offset) origin.parameter->is_compared = true;
    }
  }
  registers_[operands[0]] = result_of(opcode, operands.subspan(1));
}

}  // namespace cuvet::simulator
