// A set of a launch's threads that is regular enough to be run as one.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace cuvet::kernels {

inline constexpr size_t kAxes = 6;  // threadIdx.x, y and z, and then blockIdx.x, y and z
inline constexpr size_t kThreadVariables = 12;

using ThreadId = std::array<uint32_t, kAxes>;

// Each variable runs from 0 to its count, and moves one axis by its stride. One with a count of 1 is spare.
struct Box {
  struct Variable {
    uint32_t count = 1;
    uint32_t stride = 0;
    uint8_t axis = 0;
  };

  ThreadId first{};
  std::array<Variable, kThreadVariables> variables;

  static Box whole(std::array<uint32_t, 3> grid, std::array<uint32_t, 3> block);
  // Only the variable's values from `begin` up to `end`.
  [[nodiscard]] Box part(size_t variable, uint32_t begin, uint32_t end) const;
  // Returns kThreadVariables if there is none.
  [[nodiscard]] size_t spare_variable() const;
};

// How to divide a box whose threads do not all behave alike.
struct Split {
  enum class Way : uint8_t {
    kCut,     // before the values `first` and `second` of the variable
    kFactor,  // into two variables, of which the inner one has `first` values
    kEach,    // into single values
  };

  Way way;
  size_t variable;
  uint32_t first = 0;
  uint32_t second = 0;

  // Together the parts hold each thread of the box once.
  [[nodiscard]] std::vector<Box> parts_of(const Box& box) const;
};

}  // namespace cuvet::kernels
