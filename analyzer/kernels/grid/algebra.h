// Exact arithmetic on numbers that differ between the threads of a box, and between the rounds of loops.
//
// A number is a constant plus a multiple of each variable. Where a result has no such form, the algebra does not
// approximate. It takes fewer rounds of a loop at a time, or asks for the box to be split.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/kernels/arithmetic.h"
#include "analyzer/kernels/grid/box.h"

namespace cuvet::kernels {

inline constexpr size_t kLoopVariables = 4;
inline constexpr size_t kVariables = kThreadVariables + kLoopVariables;

using Terms = std::array<int64_t, kVariables>;

// The bits of a register, modulo 2 to the 64th.
struct Number {
  enum Shape : uint8_t { kUnknown, kConstant, kLinear, kScaled };

  uint64_t base = 0;
  uint32_t entry = 0;  // in one of the algebra's tables
  Shape shape = kUnknown;

  static Number of(uint64_t value) { return {value, 0, kConstant}; }
  [[nodiscard]] bool is_known() const { return shape != kUnknown; }
  [[nodiscard]] bool is_constant() const { return shape == kConstant; }
};

// A true integer, which never wraps.
struct Form {
  Wide base = 0;
  Terms terms{};
};

class Algebra {
 public:
  void start(const Box& box);

  // Once this is set, results are unknown and the run of the box is over.
  [[nodiscard]] const std::optional<Split>& split() const { return split_; }
  [[nodiscard]] uint64_t count_of(size_t variable) const { return counts_[variable]; }

  Number axis(size_t axis);
  Number compute(Op op, Type type, Number a, Number b);
  // The one value that the number has throughout the box.
  std::optional<uint64_t> pin(Number number);
  std::optional<Form> exact(Number number, Type type);
  [[nodiscard]] bool are_same(Number a, Number b) const;
  // Works out a product that was put off.
  Number settle(Number number);

  // A loop's variable counts its rounds. It starts with a huge count, which shrinks as the body is run.
  std::optional<size_t> open_loop();
  Number advance(Number number, size_t variable, uint64_t step);
  void close_loop() { --variables_; }
  Number substitute(Number number, size_t variable, uint64_t value);

 private:
  // Stands for floor(x * factor / 2^shift). Compilers divide that way, and only the end result is linear again.
  struct Scaled {
    Form x;
    Wide factor;
    uint32_t shift;
  };
  struct Bounds {
    Wide low;
    Wide high;
  };

  Number make(const Form& form);
  [[nodiscard]] Form form_of(Number number) const;
  [[nodiscard]] Bounds bounds(const Form& form, size_t variables) const;
  [[nodiscard]] bool varies(const Form& form, size_t variable) const;
  bool confine(const Form& form, Wide low, Wide high);
  void split_before(const Form& form, Wide threshold);
  void narrow(const Form& form);
  std::optional<bool> is_negative(const Form& form);

  Number add(Number a, Number b, int64_t sign);
  Number multiply(Number a, Number b);
  Number scale(Number number, Type type, Wide factor, uint32_t shift);
  Number shift_right(Number number, Type type, uint32_t count);
  [[nodiscard]] bool fits(const Scaled& scaled, Type type) const;
  std::optional<Form> floor_divide(const Form& form, Wide divisor);
  Number divide(Op op, Type type, Number a, Number b);
  Number compare(Op op, Type type, Number a, Number b);
  Number bitwise(Op op, Type type, Number a, Number b);
  Number masked(const Form& form, uint64_t mask);
  [[nodiscard]] uint64_t possible_bits(const Form& form) const;

  Box box_;
  std::array<uint64_t, kVariables> counts_{};
  size_t variables_ = kThreadVariables;
  std::optional<Split> split_;
  std::vector<Terms> terms_;
  std::vector<Scaled> scaled_;
};

}  // namespace cuvet::kernels
