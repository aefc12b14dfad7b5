// The small form into which both PTX and machine code are translated. It describes one thread, and holds only what
// can decide an address: integer arithmetic, branches and the thread's private memory.
//
// Every register has 64 bits. An instruction cuts its inputs to its own type, so the upper bits of a narrower value
// do not matter. Packed traces and the cache hold this form, so the numbers of its enums must not change.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace cuvet::kernels {

inline constexpr uint32_t kWordBytes = 8;
inline constexpr uint32_t kMaxParameterBytes = 32768;
inline constexpr size_t kMaxInstructions = 2'000'000;

// Private memory and module variables have made-up addresses, in ranges that no allocation can have. The parameters
// come first in the private window, and then the stack. Each variable has a window of its own.
inline constexpr uint64_t kWindowBytes = uint64_t{1} << 32;
inline constexpr uint64_t kPrivateWindow = uint64_t{0x60000000} << 32;
inline constexpr uint64_t kFirstSymbolWindow = kPrivateWindow + kWindowBytes;
inline constexpr uint32_t kStackStart = 1 << 20;

inline uint64_t argument_at(std::span<const std::byte> arguments, uint32_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, arguments.subspan(offset, sizeof word).data(), sizeof word);
  return word;
}

// Whether a word of a launch's arguments is large enough to be an address, and not too large.
inline bool may_be_address(uint64_t word) { return word >> 32 != 0 && word >> 57 == 0; }

// Kernels choose their path by a pointer's alignment, so a footprint is moved only by multiples of this.
inline constexpr uint64_t kKeptAlignment = 256;

// What an address can be based on. Smaller numbers are the words of the parameter buffer.
using Source = uint32_t;
inline constexpr Source kStackSource = kMaxParameterBytes / kWordBytes;
inline constexpr Source kParametersSource = kStackSource + 1;
inline constexpr Source kSharedSource = kStackSource + 2;
inline constexpr Source kIndexedSource = kStackSource + 3;  // marks words that were picked by an unknown index
inline constexpr Source kFirstSymbolSource = kStackSource + 4;

// The inputs are called a, b and c.
enum class Op : uint8_t {
  kMove,
  kLowHalf,  // a move that leaves behind what the value is based on, which only the upper half of an address keeps
  kExtend,   // cuts a to the type, and widens it again by the type's sign
  kAdd,
  kSubtract,
  kMultiply,
  kMultiplyHigh,
  kShiftLeft,
  kShiftRight,
  kDivide,
  kRemainder,
  kAnd,
  kOr,
  kXor,
  kLess,
  kEqual,
  kCountOnes,
  kBitWidth,
  // Machine code divides integers with these three.
  kToFloat,  // rounds up
  kReciprocal,
  kFromFloat,  // truncates

  kSelect,   // c ? a : b
  kShuffle,  // a, as another thread of the warp has it. As a predicate, true if all are known to have the same a.
  kMix,      // some function of a and b
  kData,     // the contents of memory, or a floating-point result. A `detail` is a FloatTest of a and b.
  kSignal,   // the result of a volatile or atomic access
  kSpecial,  // `detail` is a Special
  kAddress,  // the constant a, based on the Source b
  kLiteral,  // the bytes at a in Program::literals
  kLoad,     // from the address a, if that is private memory. `detail` is a Space.

  // These have no result, and happen only if c is true.
  kStore,   // b to the address a, as far as values are followed. `detail` is a Space.
  kTouch,   // the b bytes at the address a. `detail` is a Kind.
  kTrap,    // the launch fails
  kBranch,  // to the instruction `result`, or out of the kernel if that is the last one's successor
  kRepeat,  // ends a loop, and always goes back to the instruction `result`. The constant a is the loop's number.
};

enum class Special : uint8_t { kThread = 0, kBlock = 3, kBlockSize = 6, kGridSize = 9 };  // plus the axis
enum class Space : uint8_t { kGeneric, kParameters, kStack, kPrivate, kElsewhere };
enum class Kind : uint8_t { kRead, kWrite, kAtomic, kSignalRead, kSignalWrite };

struct Type {
  uint8_t bits = 64;  // 1 for a predicate
  bool is_signed = false;

  bool operator==(const Type&) const = default;
};
inline constexpr Type kBit{1};
inline constexpr Type kU32{32};
inline constexpr Type kS32{32, true};
inline constexpr Type kU64{64};
inline constexpr Type kS64{64, true};

// A register, or an entry of Program::constants.
struct Operand {
  static constexpr uint32_t kConstantFlag = 1U << 31;

  uint32_t code = kConstantFlag;  // by default, zero

  [[nodiscard]] bool is_constant() const { return (code & kConstantFlag) != 0; }
  [[nodiscard]] uint32_t index() const { return code & ~kConstantFlag; }
  bool operator==(const Operand&) const = default;
};

struct Instruction {
  Op op = Op::kMove;
  Type type;
  uint8_t detail = 0;
  uint32_t result = 0;
  std::array<Operand, 3> in;

  [[nodiscard]] bool has_result() const { return op < Op::kStore; }
  [[nodiscard]] bool jumps() const { return op >= Op::kBranch; }
};

// Once it is sliced, every branch goes forward, and each loop has one kRepeat as its last instruction.
struct Program {
  std::vector<Instruction> instructions;
  std::vector<uint64_t> constants{0};
  std::vector<std::vector<uint32_t>> carried;  // for each loop, the registers that one round hands to the next
  std::vector<std::string> symbols;
  std::string literals;
  uint32_t register_count = 0;
};

}  // namespace cuvet::kernels
