#include "analyzer/kernels/flow_graph.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "analyzer/kernels/problem.h"

namespace cuvet::kernels {
namespace {

constexpr uint32_t kNoBlock = ~0U;

// Appends the unseen blocks that `start` leads to, each after all that it leads to.
template <class Edges>
void walk_post_order(uint32_t start, Edges edges_of, std::vector<bool>& seen, std::vector<uint32_t>& order) {
  std::vector<std::pair<uint32_t, size_t>> stack{{start, 0}};
  seen[start] = true;
  while (!stack.empty()) {
    const uint32_t block = stack.back().first;
    const std::vector<uint32_t>& edges = edges_of(block);
    if (stack.back().second == edges.size()) {
      order.push_back(block);
      stack.pop_back();
    } else if (const uint32_t next = edges[stack.back().second++]; !seen[next]) {
      seen[next] = true;
      stack.emplace_back(next, 0);
    }
  }
}

class LoopNesting {
 public:
  explicit LoopNesting(const FlowGraph& graph) : graph_(graph), depths_(graph.blocks.size()) {}

  // `region` is in reverse post-order. A block is then the head of a loop made of the later blocks that reach it.
  void order(std::span<const uint32_t> region, uint32_t depth) {
    require(depth <= kMaxLoopDepth, Reason::kTooComplex);
    for (const uint32_t block : region) depths_[block] = depth;
    for (size_t index = 0; index < region.size(); ++index) {
      const uint32_t head = region[index];
      if (depths_[head] != depth) continue;
      stops.push_back({head, false});
      const size_t members = claim_loop(head, depth);
      if (members == 0) continue;
      std::vector<uint32_t> body;
      for (size_t later = index + 1; body.size() + 1 < members; ++later) {
        if (depths_[region[later]] == kNoBlock) body.push_back(region[later]);
      }
      order(body, depth + 1);
      stops.push_back({head, true});
    }
  }

  std::vector<FlowGraph::Stop> stops;

 private:
  // Marks the body of the loop, and returns how many blocks the loop has. That is 0 if there is no loop.
  size_t claim_loop(uint32_t head, uint32_t depth) {
    std::vector<uint32_t> members{head};
    bool is_loop = false;
    depths_[head] = 0;
    for (size_t next = 0; next < members.size(); ++next) {
      for (const uint32_t before : graph_.blocks[members[next]].predecessors) {
        is_loop = is_loop || before == head || depths_[before] == depth;
        if (depths_[before] != depth) continue;
        depths_[before] = kNoBlock;
        members.push_back(before);
      }
    }
    return is_loop ? members.size() : 0;
  }

  const FlowGraph& graph_;
  std::vector<uint32_t> depths_;  // of the region in which a block awaits its place; 0 once it has one
};

}  // namespace

FlowGraph::FlowGraph(const Program& program) {
  const std::vector<Instruction>& code = program.instructions;
  std::vector<uint32_t> block_at(code.size() + 1, kNoBlock);
  block_at.front() = block_at.back() = 0;
  for (size_t index = 0; index < code.size(); ++index) {
    if (code[index].jumps()) block_at[code[index].result] = 0;
    if (code[index].jumps() || code[index].op == Op::kTrap) block_at[index + 1] = 0;
  }
  for (uint32_t index = 0; index < block_at.size(); ++index) {
    if (block_at[index] == kNoBlock) continue;
    if (!blocks.empty()) blocks.back().end = index;
    block_at[index] = blocks.size();
    blocks.push_back({index, index});
  }
  for (uint32_t number = 0; number < exit(); ++number) {
    Block& block = blocks[number];
    const Instruction& last = code[block.end - 1];
    const bool always = last.op == Op::kRepeat || last.in[2].is_constant();
    if (last.jumps()) block.successors.push_back(block_at[last.result]);
    if (last.op == Op::kTrap && always) block.successors.push_back(exit());
    if (block.successors.empty() || !always) block.successors.push_back(number + 1);
  }
  link_predecessors();
}

void FlowGraph::link_predecessors() {
  for (Block& block : blocks) block.predecessors.clear();
  for (uint32_t number = 0; number < blocks.size(); ++number) {
    for (const uint32_t next : blocks[number].successors) blocks[next].predecessors.push_back(number);
  }
}

// This is the algorithm of Cooper, Harvey and Kennedy. An endless loop gets a made-up edge to the exit.
std::vector<uint32_t> FlowGraph::post_dominators() const {
  const auto predecessors = [&](uint32_t block) -> auto& { return blocks[block].predecessors; };
  std::vector<bool> seen(blocks.size());
  std::vector<uint32_t> order;
  walk_post_order(exit(), predecessors, seen, order);
  order.pop_back();
  std::vector<bool> is_endless(blocks.size());
  for (uint32_t block = exit(); block-- > 0;) {
    is_endless[block] = !seen[block];
    if (!seen[block]) walk_post_order(block, predecessors, seen, order);
  }
  std::vector<uint32_t> ranks(blocks.size(), order.size());
  for (uint32_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;

  std::vector<uint32_t> result(blocks.size(), kNoBlock);
  result[exit()] = exit();
  for (bool changed = true; changed;) {
    changed = false;
    for (const uint32_t block : std::views::reverse(order)) {
      uint32_t common = is_endless[block] ? exit() : kNoBlock;
      for (uint32_t next : blocks[block].successors) {
        if (result[next] == kNoBlock) continue;
        if (common == kNoBlock) common = next;
        while (common != next) {
          uint32_t& lower = ranks[common] < ranks[next] ? common : next;
          lower = result[lower];
        }
      }
      changed = changed || result[block] != common;
      result[block] = common;
    }
  }
  return result;
}

std::vector<FlowGraph::Stop> FlowGraph::nested_order() const {
  // Blocks that end the thread are walked last, so that they come right behind the branch that leads to them.
  std::vector<std::vector<uint32_t>> edges;
  edges.reserve(blocks.size());
  for (const Block& block : blocks) {
    std::vector<uint32_t>& own = edges.emplace_back(block.successors);
    if (own.size() == 2 && blocks[own[0]].successors == std::vector{exit()}) std::swap(own[0], own[1]);
  }
  std::vector<bool> seen(blocks.size());
  std::vector<uint32_t> order;
  seen[exit()] = true;
  if (exit() != 0) walk_post_order(0, [&](uint32_t block) -> auto& { return edges[block]; }, seen, order);
  std::ranges::reverse(order);
  LoopNesting nesting(*this);
  nesting.order(order, 1);
  return std::move(nesting.stops);
}

}  // namespace cuvet::kernels
