// Calls of libraries such as cuBLAS, which enclose driver calls and declare what the work of those touches.
#pragma once

#include <memory>

#include "trace/reader/budget.h"
#include "trace/reader/definitions.h"

namespace cuvet::trace {

// Rows of bytes, in layers.
struct DeclaredOperand {
  std::string name;  // "B", "its work area"
  OperandUse use;
  Certainty certainty;
  uint64_t address;
  uint64_t width;
  uint64_t rows;
  uint64_t pitch;
  uint64_t layers;
  uint64_t layer_pitch;
};

struct LibraryCall {
  const Function* function = nullptr;
  uint64_t handle = 0;        // 0 if it has none, or if that is unknown
  bool is_described = false;  // its stream and all its operands are known
  uint64_t stream = 0;
  std::vector<DeclaredOperand> operands;
  // Of the call that ends a group: the calls in the group, whose work it launches.
  std::vector<std::shared_ptr<const LibraryCall>> members;
};

// Follows the library calls of one lane.
class LibraryCalls {
 public:
  // `in` is the rest of the record that begins the call.
  void begin(const Function& function, Cursor in, Budget& budget);
  void end() { open_.reset(); }

  // Null outside any.
  [[nodiscard]] const std::shared_ptr<const LibraryCall>& open() const { return open_; }

 private:
  std::shared_ptr<const LibraryCall> open_;
  uint64_t group_depth_ = 0;
  std::vector<std::shared_ptr<const LibraryCall>> group_;
  size_t group_bytes_ = 0;
  size_t bytes_paid_ = 0;
};

}  // namespace cuvet::trace
