#include "analyzer/kernels/unused_bytes.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "analyzer/kernels/arithmetic.h"
#include "analyzer/kernels/flow_graph.h"
#include "analyzer/kernels/problem.h"

namespace cuvet::kernels {
namespace {

constexpr uint64_t kAllBits = ~0ULL;
constexpr size_t kMaxLivenessSteps = 200'000'000;
// No field is skipped in fewer bytes than this, since a load of the one other field would do.
constexpr uint64_t kLeastNarrowedLoad = 4;

using UsedBytes = std::map<uint32_t, uint64_t>;  // by kTouch, with a bit for each byte

// Works out, from the end backwards, which bits of each register are still used.
class BitLiveness {
 public:
  BitLiveness(const Program& program, const ValueNotes& notes)
      : program_(program), notes_(notes), graph_(program), live_(graph_.blocks.size()), bits_(program.register_count) {}

  UsedBytes run() && {
    for (bool changed = true; changed;) {
      changed = false;
      for (uint32_t block = graph_.exit(); block-- > 0;) changed = visit(block) || changed;
    }
    return std::move(used_bytes_);
  }

 private:
  using Live = std::vector<std::pair<uint32_t, uint64_t>>;  // registers in ascending order, with their bits

  void use(uint32_t source, uint64_t bits) {
    if (bits != 0 && bits_[source] == 0) touched_.push_back(source);
    bits_[source] |= bits;
  }

  // Returns whether a block that was visited before this one has to learn of the result.
  bool visit(uint32_t number) {
    const FlowGraph::Block& block = graph_.blocks[number];
    for (const uint32_t next : block.successors) {
      for (const auto& [source, bits] : live_[next]) use(source, bits);
    }
    auto note = std::ranges::lower_bound(notes_.uses, block.end, {}, &ValueNotes::Use::instruction);
    auto lane = std::ranges::lower_bound(notes_.lanes, block.end, {}, &ValueNotes::Lane::instruction);
    for (uint32_t index = block.end; index-- > block.begin;) {
      const Instruction& instruction = program_.instructions[index];
      const uint64_t wanted = instruction.has_result() ? std::exchange(bits_[instruction.result], 0) : kAllBits;
      if (lane != notes_.lanes.begin() && std::prev(lane)->instruction == index) note_lane(*--lane, wanted);
      if (wanted != 0) use_inputs(instruction, wanted);
      while (note != notes_.uses.begin() && std::prev(note)->instruction == index)
        --note, use(note->source, note->bits);
    }
    require((steps_ += block.end - block.begin + touched_.size()) <= kMaxLivenessSteps, Reason::kTooComplex);
    Live live;
    for (const uint32_t source : touched_) {
      if (bits_[source] != 0) live.emplace_back(source, std::exchange(bits_[source], 0));
    }
    touched_.clear();
    std::ranges::sort(live);
    if (live == live_[number]) return false;
    live_[number] = std::move(live);
    return std::ranges::any_of(block.predecessors, [&](uint32_t before) { return before >= number; });
  }

  // The bits above a narrow lane may be copies of its sign.
  void note_lane(const ValueNotes::Lane& lane, uint64_t wanted) {
    for (uint32_t byte = 0; byte < lane.size; ++byte) {
      if (low_bits(wanted >> 8 * byte, byte + 1 == lane.size ? 64 : 8) != 0)
        used_bytes_[lane.touch] |= uint64_t{1} << (lane.offset + byte);
    }
  }

  void use_inputs(const Instruction& instruction, uint64_t wanted) {
    for (size_t input = 0; input < instruction.in.size(); ++input) {
      if (!instruction.in[input].is_constant()) use(instruction.in[input].index(), bits_of(instruction, input, wanted));
    }
  }

  // The bits of an input that decide the wanted bits of the result.
  [[nodiscard]] uint64_t bits_of(const Instruction& instruction, size_t input, uint64_t wanted) const {
    const Type type = instruction.type;
    const uint64_t whole = low_bits(kAllBits, type.bits);
    const uint64_t sign = type.is_signed ? uint64_t{1} << (type.bits - 1) : 0;
    const Operand other = instruction.in[input == 0 ? 1 : 0];
    const uint64_t constant = other.is_constant() ? program_.constants[other.index()] : kAllBits;
    const bool has_count = input == 0 && constant < 64;
    switch (instruction.op) {
      case Op::kMove:
      case Op::kLowHalf: return wanted;
      case Op::kExtend: return (wanted & whole) | (wanted > whole ? sign : 0);
      case Op::kAdd:
      case Op::kSubtract:
      case Op::kMultiply: return low_bits(kAllBits, std::bit_width(wanted));
      case Op::kShiftLeft: return has_count ? wanted >> constant : kAllBits;
      case Op::kShiftRight: return has_count ? (wanted << constant & whole) | sign : kAllBits;
      case Op::kAnd: return wanted & whole & constant;
      case Op::kOr:
      case Op::kXor: return wanted & whole;
      case Op::kSelect: return input == 2 ? kAllBits : wanted;
      case Op::kStore: return input == 1 ? whole : kAllBits;
      default: return kAllBits;
    }
  }

  const Program& program_;
  const ValueNotes& notes_;
  FlowGraph graph_;
  std::vector<Live> live_;         // at the start of each block
  std::vector<uint64_t> bits_;     // by register, within the block that is being visited
  std::vector<uint32_t> touched_;  // the registers that may have any there
  UsedBytes used_bytes_;
  size_t steps_ = 0;
};

}  // namespace

void drop_unused_bytes(Program& program, const ValueNotes& notes) {
  if (notes.lanes.empty()) return;
  UsedBytes partly_used = BitLiveness(program, notes).run();
  std::erase_if(partly_used, [&](const auto& load) {
    const uint64_t size = program.constants[program.instructions[load.first].in[1].index()];
    return size < kLeastNarrowedLoad || load.second == low_bits(kAllBits, size);
  });
  if (partly_used.empty()) return;

  const auto constant = [&](uint64_t value) {
    program.constants.push_back(value);
    return Operand{static_cast<uint32_t>(program.constants.size() - 1) | Operand::kConstantFlag};
  };
  const Operand address{program.register_count++};
  std::vector<Instruction> code;
  std::vector<uint32_t> new_places;
  for (const Instruction& instruction : program.instructions) {
    const auto load = partly_used.find(new_places.size());
    new_places.push_back(code.size());
    if (load == partly_used.end()) {
      code.push_back(instruction);
      continue;
    }
    for (uint64_t bytes = load->second; bytes != 0;) {
      const int first = std::countr_zero(bytes);
      const int count = std::countr_one(bytes >> first);
      bytes &= ~low_bits(kAllBits, first + count);
      code.push_back({.op = Op::kAdd, .result = address.index(), .in = {instruction.in[0], constant(first)}});
      code.emplace_back(instruction).in = {address, constant(count), instruction.in[2]};
    }
  }
  new_places.push_back(code.size());
  for (Instruction& instruction : code) {
    if (instruction.jumps()) instruction.result = new_places[instruction.result];
  }
  program.instructions = std::move(code);
}

}  // namespace cuvet::kernels
