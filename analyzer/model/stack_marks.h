// What a stack shows about frameworks, judged by the names of its files alone. That needs no symbols, so it can be
// asked of every call.
#pragma once

#include "trace/reader/definitions.h"

namespace cuvet::model {

enum class StackMark : uint8_t {
  kPyTorchKernel,  // one of PyTorch's own operations
  kPyTorchPool,
  kCuPyPool,
  kJax,
  // torch.compile's graph mode. It frees the tensors in its graphs' pools and goes on using their addresses, and it
  // checks the addresses of all inputs before each replay.
  kManagedGraphs,
  kBareAllocation,  // PyTorch returns an address instead of a tensor
  kBareLaunch,      // Python code launches through an interface that cannot take a tensor
  kInModel,         // inside a PyTorch module or optimizer, whose loops go over layers and not over steps
  kInForward,
  kInContainer,  // such as nn.Sequential
};

class StackMarks {
 public:
  explicit StackMarks(const trace::Definitions& definitions) : definitions_(definitions) {}

  [[nodiscard]] bool has(uint32_t stack, StackMark mark) const;

 private:
  const trace::Definitions& definitions_;
  // A bit for each mark, and the top bit once they have been worked out.
  mutable std::vector<uint16_t> by_stack_, by_module_, by_string_;
};

}  // namespace cuvet::model
