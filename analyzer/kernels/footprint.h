// The bytes of global memory that one launch touches.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analyzer/kernels/program.h"

namespace cuvet::kernels {

struct Launch {
  std::span<const std::byte> arguments;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  std::span<const uint32_t> watched_pointers;  // their offsets, in ascending order
  std::span<const uint32_t> counters;          // likewise, of words that are thought to decide nothing
};

// Layers of rows. Each row, and each layer, lies behind the one before.
struct Bytes {
  uint64_t address = 0;
  uint64_t width = 0;
  uint64_t rows = 1;
  uint64_t pitch = 0;
  uint64_t layers = 1;
  uint64_t layer_pitch = 0;

  [[nodiscard]] bool empty() const { return width == 0; }
  [[nodiscard]] uint64_t end() const { return address + (layers - 1) * layer_pitch + (rows - 1) * pitch + width; }
  bool operator==(const Bytes&) const = default;
};

// A byte that is certainly touched, and one thread that does it.
struct Witness {
  uint64_t address = 0;
  std::array<uint32_t, 3> thread{};
  std::array<uint32_t, 3> block{};

  bool operator==(const Witness&) const = default;
};

// All accesses of one kind whose addresses are based on the same things.
struct Reach {
  std::vector<uint32_t> words;       // offsets in the arguments. Known addresses have just one.
  std::vector<std::string> symbols;  // a module's variables. With no words, addresses count from the variable's start.
  Kind kind = Kind::kRead;
  bool follows_wait = false;  // some thread may first wait for other work through a flag in memory

  std::vector<Bytes> certain;
  Witness lowest;  // of the certain bytes, if there are any
  Witness highest;
  Bytes possible;               // holds the further accesses whose addresses are known
  Bytes first_conditional;      // one of those, which happens or not depending on data
  bool is_unbounded = false;    // there may be accesses at unknown distances from the base
  bool surely_happens = false;  // at least one access is made, if perhaps at an unknown address

  [[nodiscard]] bool writes() const { return kind != Kind::kRead && kind != Kind::kSignalRead; }
  bool operator==(const Reach&) const = default;
};

struct Footprint {
  std::vector<Reach> reaches;
  // Through addresses that do not come from the arguments, such as pointers that are read from memory.
  bool reads_elsewhere = false;
  bool writes_elsewhere = false;
  // It reads eight bytes or more at once, so an unknown offset may be the distance from one block to another.
  bool reads_long_values = false;
  // Bytes that a thread certainly reads and then writes, where the read comes before every write of the launch.
  std::vector<Bytes> updated;

  // Whether the kernel compares one of the launch's watched pointers, or does more with it than add and subtract.
  bool tests_pointers = false;

  // Another launch of the same shape has the same footprint if these words of its arguments are the same.
  std::vector<bool> decisive_words;
  // The launch's counters are left out of those. That is wrong if one of them decides a branch or an address.
  std::vector<uint32_t> counters;
  bool uses_counters = false;
  size_t steps = 0;  // what it cost to work out

  bool operator==(const Footprint&) const = default;
};

inline constexpr size_t kMaxLaunchSteps = 400'000;

Footprint find_footprint(const Program& sliced, const Launch& launch, size_t max_steps = kMaxLaunchSteps);

}  // namespace cuvet::kernels
