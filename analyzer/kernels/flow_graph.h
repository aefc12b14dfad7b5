// The basic blocks of a Program, and how control passes between them.
#pragma once

#include "analyzer/kernels/program.h"

namespace cuvet::kernels {

inline constexpr size_t kMaxLoopDepth = 64;

struct FlowGraph {
  struct Block {
    uint32_t begin = 0;
    uint32_t end = 0;
    std::vector<uint32_t> successors;  // a branch's target comes first
    std::vector<uint32_t> predecessors;
  };

  explicit FlowGraph(const Program& program);

  [[nodiscard]] uint32_t exit() const { return blocks.size() - 1; }

  // For each block, the first one that all its paths to the exit go through.
  [[nodiscard]] std::vector<uint32_t> post_dominators() const;

  // A block, or the end of the loop that it is the head of.
  struct Stop {
    uint32_t block;
    bool ends_loop;
  };
  // The reachable blocks, ordered so that each loop is in one piece and only the edges to its head go backwards.
  [[nodiscard]] std::vector<Stop> nested_order() const;

  // Call this after changing any successors.
  void link_predecessors();

  std::vector<Block> blocks;  // the last is empty, and stands for the end of the thread
};

}  // namespace cuvet::kernels
