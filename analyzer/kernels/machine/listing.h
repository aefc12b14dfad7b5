// Reads the text that nvdisasm prints.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/kernels/images/cubin.h"

namespace cuvet::kernels::machine {

// All four register files in one numbering. The last register of each file is its constant: zero, or true.
inline constexpr uint32_t kZero = 255;
inline constexpr uint32_t kFirstUniform = 256;
inline constexpr uint32_t kUniformZero = 511;
inline constexpr uint32_t kFirstPredicate = 512;
inline constexpr uint32_t kFirstUniformPredicate = 528;
inline constexpr uint32_t kTrue = 15;  // within a file of predicates
inline constexpr uint32_t kRegisterCount = 544;

struct Term {
  enum class Kind : uint8_t { kOther, kRegister, kPredicate, kInteger, kConstant, kMemory };

  Kind kind = Kind::kOther;
  char sign = 0;            // '-', '~' or '!'
  uint32_t number = kZero;  // a register, also inside brackets
  uint64_t value = 0;       // an integer, or the offset inside brackets
  uint32_t bank = 0;        // of a constant
  // Inside brackets:
  std::optional<uint32_t> uniform;
  std::string_view suffix;  // of the register: "64", "U32", "B1"
  std::string_view text;

  [[nodiscard]] bool is(Kind wanted) const { return kind == wanted; }
};

struct Line {
  std::optional<Term> guard;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<Term> terms;

  [[nodiscard]] bool has(std::string_view modifier) const;
  // Whether it has no modifiers other than these, which are separated by spaces.
  [[nodiscard]] bool has_only(std::string_view allowed) const;
};

// Whether the word is among those in the list, which are separated by spaces.
bool is_listed(std::string_view word, std::string_view list);

// Takes the lines before the instruction at `end` off the front of the listing.
std::string_view take_listing(std::string_view& listing, uint64_t end);

// The listing must hold exactly `count` instructions, from the address `start` on. Throws Problem.
std::vector<Line> read_listing(std::string_view listing, uint64_t start, size_t count);

}  // namespace cuvet::kernels::machine
