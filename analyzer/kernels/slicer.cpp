#include "analyzer/kernels/slicer.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "analyzer/kernels/flow_graph.h"
#include "analyzer/kernels/problem.h"

namespace cuvet::kernels {
namespace {

constexpr size_t kMaxLivenessBits = size_t{1} << 31;
constexpr size_t kMaxSlicingSteps = 400'000'000;

class RegisterSet {
 public:
  explicit RegisterSet(size_t count) : words_(count / 64 + 1) {}

  [[nodiscard]] bool has(uint32_t index) const { return (words_[index / 64] >> index % 64 & 1) != 0; }
  void add(uint32_t index) { words_[index / 64] |= uint64_t{1} << index % 64; }
  void remove(uint32_t index) { words_[index / 64] &= ~(uint64_t{1} << index % 64); }
  void add(const RegisterSet& other) {
    for (size_t word = 0; word < words_.size(); ++word) words_[word] |= other.words_[word];
  }
  bool operator==(const RegisterSet&) const = default;

 private:
  std::vector<uint64_t> words_;
};

class Slicer {
 public:
  Slicer(Program program, StoredValues stored_values)
      : in_(std::move(program)), graph_(in_), stored_values_(stored_values), is_needed_(in_.instructions.size()) {
    require(graph_.blocks.size() * in_.register_count <= kMaxLivenessBits, Reason::kTooComplex);
    post_dominators_ = graph_.post_dominators();
    live_.assign(graph_.blocks.size(), RegisterSet(in_.register_count));
    is_block_needed_.resize(graph_.blocks.size());
  }

  Program run() && {
    find_controllers();
    while (mark_needed()) continue;
    bypass_needless_branches();
    emit();
    renumber();
    return std::move(out_);
  }

 private:
  void spend(size_t steps) { require((steps_ += steps) <= kMaxSlicingSteps, Reason::kTooComplex); }

  void find_controllers() {
    controllers_.resize(graph_.blocks.size());
    for (uint32_t number = 0; number < graph_.exit(); ++number) {
      if (graph_.blocks[number].successors.size() < 2) {
        // The way back in an endless loop must stay.
        is_block_needed_[number] = post_dominators_[number] != graph_.blocks[number].successors[0];
        continue;
      }
      for (uint32_t block : graph_.blocks[number].successors) {
        for (; block != post_dominators_[number] && block != graph_.exit(); block = post_dominators_[block]) {
          controllers_[block].push_back(number);
          spend(16);
        }
      }
    }
  }

  [[nodiscard]] bool is_wanted(const Instruction& instruction, const RegisterSet& live) const {
    if (instruction.has_result()) return live.has(instruction.result);
    if (instruction.op != Op::kStore) return !instruction.jumps();
    if (stored_values_ == StoredValues::kKeep) return true;
    const auto space = static_cast<Space>(instruction.detail);
    return space == Space::kGeneric ? has_stack_address_ : space != Space::kElsewhere && reads_stack_;
  }

  void note_needed(uint32_t block, uint32_t index) {
    const Instruction& instruction = in_.instructions[index];
    is_needed_[index] = true;
    if (instruction.op == Op::kAddress && in_.constants[instruction.in[1].index()] == kStackSource)
      has_stack_address_ = reads_stack_ = true;
    if (instruction.op == Op::kLoad && static_cast<Space>(instruction.detail) == Space::kStack) reads_stack_ = true;
    for (std::vector<uint32_t> blocks{block}; !blocks.empty();) {
      const uint32_t next = blocks.back();
      blocks.pop_back();
      is_block_needed_[next] = true;
      for (const uint32_t controller : std::exchange(controllers_[next], {})) {
        is_needed_[graph_.blocks[controller].end - 1] = true;
        blocks.push_back(controller);
      }
    }
  }

  // One backward pass. Returns whether it learned anything.
  bool mark_needed() {
    bool changed = false;
    for (uint32_t number = graph_.exit(); number-- > 0;) {
      const FlowGraph::Block& block = graph_.blocks[number];
      RegisterSet live = live_[block.successors.front()];
      live.add(live_[block.successors.back()]);
      spend(block.end - block.begin + in_.register_count / 64);
      for (uint32_t index = block.end; index-- > block.begin;) {
        const Instruction& instruction = in_.instructions[index];
        if (!is_needed_[index] && is_wanted(instruction, live)) note_needed(number, index), changed = true;
        if (!is_needed_[index]) continue;
        if (instruction.has_result()) live.remove(instruction.result);
        for (const Operand operand : instruction.in) {
          if (!operand.is_constant()) live.add(operand.index());
        }
      }
      changed = changed || live != live_[number];
      live_[number] = std::move(live);
    }
    return changed;
  }

  // An edge to a block with nothing needed in it goes on to the first such block that every path from there meets.
  void bypass_needless_branches() {
    std::vector<uint32_t> shortcuts = post_dominators_;
    for (uint32_t number = 0; number < graph_.exit(); ++number) {
      FlowGraph::Block& block = graph_.blocks[number];
      if (block.successors.size() == 2 && !is_needed_[block.end - 1]) block.successors = {post_dominators_[number]};
      for (uint32_t& next : block.successors) {
        const uint32_t first = next;
        while (next != graph_.exit() && !is_block_needed_[next]) next = shortcuts[next], spend(1);
        if (first != next) shortcuts[first] = next;
      }
    }
    graph_.link_predecessors();
  }

  void emit() {
    const std::vector<FlowGraph::Stop> stops = graph_.nested_order();
    std::vector<uint32_t> places(graph_.blocks.size(), stops.size());  // among the stops
    std::vector<uint32_t> loop_ends(graph_.blocks.size());
    for (uint32_t place = 0; place < stops.size(); ++place)
      (stops[place].ends_loop ? loop_ends : places)[stops[place].block] = place;

    std::vector<uint32_t> starts;
    std::vector<Instruction>& code = out_.instructions;
    for (uint32_t place = 0; place < stops.size(); ++place) {
      starts.push_back(code.size());
      const uint32_t number = stops[place].block;
      if (stops[place].ends_loop) {
        emit_repeat(number, places[number], starts[places[number]]);
        continue;
      }
      const auto place_of = [&](uint32_t block) { return places[block] <= place ? loop_ends[block] : places[block]; };
      const FlowGraph::Block& block = graph_.blocks[number];
      for (uint32_t index = block.begin; index < block.end; ++index) {
        if (is_needed_[index] && !in_.instructions[index].jumps()) code.push_back(in_.instructions[index]);
      }
      const uint32_t taken = place_of(block.successors.front());
      const uint32_t other = place_of(block.successors.back());
      if (taken != other) code.push_back(in_.instructions[block.end - 1]), code.back().result = taken;
      if (other != place + 1)
        code.push_back({.op = Op::kBranch, .result = other, .in = {Operand{}, Operand{}, constant(1)}});
    }
    starts.push_back(code.size());
    for (Instruction& instruction : code) {
      if (instruction.jumps()) instruction.result = starts[instruction.result];
    }
  }

  void emit_repeat(uint32_t head, uint32_t place, uint32_t start) {
    RegisterSet remaining = live_[head];
    std::vector<uint32_t>& carried = out_.carried.emplace_back();
    spend(out_.instructions.size() - start);
    for (size_t index = start; index < out_.instructions.size(); ++index) {
      const Instruction& instruction = out_.instructions[index];
      if (!instruction.has_result() || !remaining.has(instruction.result)) continue;
      remaining.remove(instruction.result);
      carried.push_back(instruction.result);
    }
    out_.instructions.push_back({.op = Op::kRepeat, .result = place, .in = {constant(out_.carried.size() - 1)}});
  }

  Operand constant(uint64_t value) {
    in_.constants.push_back(value);
    return {static_cast<uint32_t>(in_.constants.size() - 1) | Operand::kConstantFlag};
  }

  // Leaves out the registers and constants that are no longer used.
  void renumber() {
    std::vector<uint32_t> registers(in_.register_count, ~0U);
    const auto rename = [&](uint32_t& index) {
      if (registers[index] == ~0U) registers[index] = out_.register_count++;
      index = registers[index];
    };
    std::unordered_map<uint64_t, uint32_t> constants{{0, 0}};
    bool reads_literals = false;
    for (Instruction& instruction : out_.instructions) {
      reads_literals = reads_literals || instruction.op == Op::kLiteral;
      if (instruction.has_result()) rename(instruction.result);
      for (Operand& operand : instruction.in) {
        if (!operand.is_constant()) {
          rename(operand.code);
          continue;
        }
        const auto [entry, is_new] = constants.try_emplace(in_.constants[operand.index()], out_.constants.size());
        if (is_new) out_.constants.push_back(entry->first);
        operand.code = entry->second | Operand::kConstantFlag;
      }
    }
    for (std::vector<uint32_t>& carried : out_.carried) std::ranges::for_each(carried, rename);
    out_.symbols = std::move(in_.symbols);
    if (reads_literals) out_.literals = std::move(in_.literals);
  }

  Program in_;
  FlowGraph graph_;
  StoredValues stored_values_;
  std::vector<bool> is_needed_;  // by instruction
  // By block:
  std::vector<uint32_t> post_dominators_;
  std::vector<std::vector<uint32_t>> controllers_;  // the blocks whose branches decide whether it runs
  std::vector<RegisterSet> live_;                   // at its start
  std::vector<bool> is_block_needed_;

  bool reads_stack_ = false;
  bool has_stack_address_ = false;  // so that a generic store may go to the stack
  size_t steps_ = 0;
  Program out_;
};

}  // namespace

Program slice_program(Program program, StoredValues stored_values) {
  return Slicer(std::move(program), stored_values).run();
}

}  // namespace cuvet::kernels
