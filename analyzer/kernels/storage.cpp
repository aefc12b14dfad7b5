// The form in which packed traces and the cache hold a KernelCode: a sequence of variable-length numbers.
#include <utility>

#include "analyzer/kernels/arithmetic.h"
#include "analyzer/kernels/kernel_code.h"

namespace cuvet::kernels {
namespace {

constexpr uint64_t kStoredVersion = 1;
constexpr std::array kStoredUses = {&WordUse::reads, &WordUse::writes, &WordUse::atomic, &WordUse::escapes,
                                    &WordUse::indexed};

class CodeWriter {
 public:
  void number(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
  }
  void text(std::string_view text) { number(text.size()), bytes += text; }

  std::string bytes;
};

// Throws Problem for anything that a CodeWriter cannot have written.
class CodeReader {
 public:
  explicit CodeReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(!rest_.empty() && shift < 64);
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  }
  uint32_t number_below(uint64_t limit) {
    const uint64_t value = number();
    require(value < limit);
    return value;
  }
  // Of things that take at least a byte each.
  size_t count() {
    const uint64_t value = number();
    require(value <= rest_.size());
    return value;
  }
  std::string text() {
    const size_t size = count();
    return std::string(std::exchange(rest_, rest_.substr(size)).substr(0, size));
  }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

Instruction read_instruction(CodeReader& in, const Program& program, size_t index, size_t count) {
  Instruction instruction{static_cast<Op>(in.number_below(static_cast<uint64_t>(Op::kRepeat) + 1))};
  const uint32_t type = in.number_below(2 * 64 + 2);
  instruction.type = {static_cast<uint8_t>(type / 2), type % 2 != 0};
  instruction.detail = in.number_below(instruction.op == Op::kSpecial ? 12
                                       : instruction.op == Op::kData  ? kFloatTests
                                                                      : 5);
  instruction.result = in.number_below(instruction.has_result() ? program.register_count : count + 1);
  for (Operand& operand : instruction.in) {
    const uint32_t code = in.number_below(Operand::kConstantFlag);
    require(code / 2 < (code % 2 == 0 ? program.constants.size() : program.register_count));
    operand.code = code / 2 | (code % 2 == 0 ? Operand::kConstantFlag : 0);
  }
  require(instruction.type.bits != 0);
  if (instruction.jumps()) require((instruction.op == Op::kBranch) == (instruction.result > index));
  if (instruction.op == Op::kRepeat)
    require(instruction.in[0].is_constant() && program.constants[instruction.in[0].index()] < program.carried.size());
  return instruction;
}

// The interpreter relies on loops that are numbered in the order of their ends, and do not overlap in part.
void check_loops(const Program& program) {
  std::vector<std::pair<uint32_t, uint32_t>> outermost;
  size_t loops = 0;
  for (uint32_t end = 0; end < program.instructions.size(); ++end) {
    const Instruction& instruction = program.instructions[end];
    if (instruction.op != Op::kRepeat) continue;
    require(program.constants[instruction.in[0].index()] == loops++);
    while (!outermost.empty() && outermost.back().first >= instruction.result) outermost.pop_back();
    require(outermost.empty() || outermost.back().second < instruction.result);
    outermost.emplace_back(instruction.result, end);
  }
}

}  // namespace

std::string KernelCode::save() const {
  const auto& [uses, program] = *content_;
  CodeWriter out;
  out.number(kStoredVersion);
  out.number(uses.size());
  for (const WordUse& use : uses) {
    uint64_t bits = 0;
    for (size_t bit = 0; bit < kStoredUses.size(); ++bit) bits |= uint64_t{use.*kStoredUses[bit]} << bit;
    out.number(bits);
  }
  out.number(program.register_count);
  out.text(program.literals);
  out.number(program.symbols.size());
  for (const std::string& symbol : program.symbols) out.text(symbol);
  out.number(program.constants.size());
  for (const uint64_t constant : program.constants) out.number(constant);
  out.number(program.carried.size());
  for (const std::vector<uint32_t>& carried : program.carried) {
    out.number(carried.size());
    for (const uint32_t index : carried) out.number(index);
  }
  out.number(program.instructions.size());
  for (const Instruction& instruction : program.instructions) {
    out.number(static_cast<uint64_t>(instruction.op));
    out.number(instruction.type.bits * 2U + (instruction.type.is_signed ? 1 : 0));
    out.number(instruction.detail);
    out.number(instruction.result);
    for (const Operand operand : instruction.in)
      out.number(uint64_t{operand.index()} * 2 + (operand.is_constant() ? 0 : 1));
  }
  return std::move(out.bytes);
}

std::optional<KernelCode> KernelCode::load(std::string_view bytes) try {
  CodeReader in(bytes);
  Content content;
  auto& [uses, program] = content;
  require(in.number() == kStoredVersion);
  uses.resize(in.count());
  for (WordUse& use : uses) {
    const uint64_t bits = in.number();
    for (size_t bit = 0; bit < kStoredUses.size(); ++bit) use.*kStoredUses[bit] = (bits >> bit & 1) != 0;
  }
  program.register_count = in.count();
  program.literals = in.text();
  program.symbols.resize(in.count());
  for (std::string& symbol : program.symbols) symbol = in.text();
  program.constants.resize(in.count());
  for (uint64_t& constant : program.constants) constant = in.number();
  program.carried.resize(in.count());
  for (std::vector<uint32_t>& carried : program.carried) {
    carried.resize(in.count());
    for (uint32_t& index : carried) index = in.number_below(program.register_count);
  }
  const size_t count = in.count();
  for (size_t index = 0; index < count; ++index)
    program.instructions.push_back(read_instruction(in, program, index, count));
  require(in.at_end());
  check_loops(program);
  return KernelCode(std::move(content));
} catch (const Problem&) {
  return std::nullopt;
}

}  // namespace cuvet::kernels
