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
  Relocation(Footprint footprint, std::span<const std::byte> arguments);

  // The other arguments must be the same as before. It gives nothing unless the pointers that lay close together still
  // lie the same distance apart, and the others still reach into separate memory.
  [[nodiscard]] std::optional<Footprint> moved_to(std::span<const std::byte> arguments) const;

  // Whether the kernel's accesses simply follow its pointers. It finds out by running the kernel with the pointers
  // elsewhere: it may only add and subtract them, and each access must have moved as far as its own pointer.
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
  [[nodiscard]] Footprint moved_by(const std::vector<uint64_t>& shifts) const;
  [[nodiscard]] size_t group_at(uint64_t address) const;

  Footprint footprint_;
  std::vector<Pointer> pointers_;  // by offset
  std::vector<Span> groups_;       // the memory of pointers whose bytes overlap or interleave, by address
};

}  // namespace cuvet::kernels
