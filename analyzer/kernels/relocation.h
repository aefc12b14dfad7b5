// Gives the footprint of a launch from that of an earlier one that differed only in its pointers. That is far cheaper
// than running the kernel again, and a framework seldom repeats a launch with the very same tensors.
#pragma once

#include <optional>

#include "analyzer/kernels/kernel_code.h"

namespace cuvet::kernels {

// The offsets of the arguments that are the only base of some access, in ascending order.
std::vector<uint32_t> pointers_in(const Footprint& footprint);

class Relocation {
 public:
  // Kernels choose their path by a pointer's alignment, so pointers move only by multiples of this.
  static constexpr uint64_t kAlignment = 256;

  Relocation(Footprint footprint, std::span<const std::byte> arguments);

  // The other arguments must be the same as before. It gives nothing unless the pointers that lay close together still
  // lie the same distance apart, the others still reach into separate memory, and none has come up to a limit.
  [[nodiscard]] std::optional<Footprint> moved_to(std::span<const std::byte> arguments) const;

  // Whether the kernel's accesses simply follow its pointers, which they do not if it compares or subtracts two of
  // them, or rounds one up. It finds out by running the kernel with the pointers far apart and in the opposite order.
  [[nodiscard]] bool holds_for(const KernelCode& code, const Launch& launch) const;

  [[nodiscard]] size_t steps() const { return footprint_.steps; }

 private:
  struct Span {
    uint64_t begin;
    uint64_t end;
  };
  struct Pointer {
    uint32_t offset;
    uint64_t address;
    size_t group;
  };

  // By how much each group has moved.
  [[nodiscard]] std::optional<std::vector<uint64_t>> shifts_to(std::span<const std::byte> arguments) const;
  [[nodiscard]] bool meets_limit(const std::vector<uint64_t>& shifts) const;
  [[nodiscard]] Footprint moved_by(const std::vector<uint64_t>& shifts) const;
  [[nodiscard]] size_t group_at(uint64_t address) const;

  Footprint footprint_;
  std::vector<Pointer> pointers_;  // by offset
  std::vector<Span> groups_;       // the memory of pointers whose bytes overlap or interleave, by address
  // The other arguments that it read and that could be addresses, such as the end of a range. In ascending order.
  std::vector<uint64_t> limits_;
};

}  // namespace cuvet::kernels
