// What the simulator reads from PTX: names, parameter layouts, and just enough of a kernel's body to guess a fault.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet::simulator {

struct Parameter {
  std::string name;
  std::size_t offset = 0;
  std::size_t size = 0;
  bool is_scalar = true;
  bool is_dereferenced = false;  // plainly, as a global address
  bool is_compared = false;
};

struct KernelCode : std::enable_shared_from_this<KernelCode> {
  std::string name;
  std::vector<Parameter> parameters;
  std::size_t parameter_bytes = 0;
  int static_shared_bytes = 0;
  int max_threads = 0;  // 0 if the kernel sets no bound
  int target = 0;
  bool always_traps = false;
  bool always_asserts = false;
};

struct Variable {
  std::string name;
  std::size_t size = 0;
  bool is_managed = false;
  std::vector<std::byte> initial_bytes;
};

struct Program {
  std::vector<std::shared_ptr<KernelCode>> kernels;
  std::vector<Variable> variables;
  std::vector<std::string> unresolved_functions;
};

// Fails as the driver's JIT does, with its kind of message as the explanation. It checks structure and instruction
// names, not operands.
Program parse_ptx(std::string_view text);

}  // namespace cuvet::simulator
