// A PTX kernel as one flat list of instructions, with its calls inlined.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace cuvet::kernels::ptx {

// clang-format off
enum class Op : uint8_t {
  // Integer and predicate arithmetic.
  kMove, kConvert, kAdd, kSubtract, kMultiply, kMultiplyAdd, kDivide, kRemainder, kMinimum, kMaximum, kAbsolute,
  kNegate, kAnd, kOr, kXor, kNot, kShiftLeft, kShiftRight, kFunnelLeft, kFunnelRight, kExtractBits, kInsertBits,
  kPermute, kLookUp, kCountOnes, kCountZeros, kCompare, kSelect,
  kPack, kUnpack,   // mov from and to a vector
  kConvertAddress,  // cvta
  kShuffle,         // reads the lane that the second input names
  kCompute,         // the results are some function of the inputs
  kFloat,           // the same, in floating point or to a predicate, which no address survives
  kLoad, kStore, kAtomic,
  kTransfer,        // touches memory with values that are not followed: asynchronous copies, textures, matrices
  kBranch,          // to its one label, to the label that its last input picks, or with none, out of the kernel
  kTrap,
  kCall,            // after inlining, a call that is not followed
  kReturn,          // after inlining, a branch
};
// clang-format on

enum class Space : uint8_t { kGeneric, kGlobal, kShared, kConstant, kLocal };  // parameters count as local

struct Type {
  uint8_t bits = 0;  // 1 for a predicate
  bool is_signed = false;
  bool is_float = false;  // or packed: not one integer

  uint32_t bytes() const { return (bits + 7U) / 8U; }
};

struct Operand {
  enum class Kind : uint8_t {
    kUnknown,   // a sink, or a literal whose bits are not worked out
    kRegister,  // `id`
    kConstant,  // `value`
    kSpecial,   // `name`
    kObject,    // the address of Program::objects[id], plus `value`
    kSymbol,    // the address of the variable `name`, plus `value`
    kLabel,     // `id` is an instruction's index
  };

  Kind kind = Kind::kUnknown;
  bool negated = false;
  uint32_t id = 0;
  uint64_t value = 0;
  std::string_view name;
};

struct Access {
  enum class Kind : uint8_t { kRead, kWrite, kAtomic, kHint };
  enum class Way : uint8_t {
    kDirect,
    kStrided,  // the first bytes are at the address, and others follow at some distance
    kMapped,   // the address is that of a tensor map, which begins with the address of the data
    kHandle,   // a texture or a surface
  };

  Operand base;
  uint64_t offset = 0;
  Space space = Space::kGeneric;
  Kind kind = Kind::kHint;
  Way way = Way::kDirect;
  bool is_strong = false;        // volatile, relaxed, acquire or release
  Operand size;                  // in bytes
  std::optional<Operand> limit;  // of cp.async: how many of the bytes to read, or a predicate that says to read none
};

struct Instruction {
  Op op = Op::kCompute;
  Type type;
  Type source_type;               // of cvt
  Space space = Space::kGeneric;  // of cvta
  std::string_view comparison;
  Op combine = Op::kAnd;  // how setp joins its third input
  bool high = false;
  bool wide = false;
  bool clamp = false;
  bool flushes_to_zero = false;
  std::string_view callee_name;
  uint32_t callee = 0;  // an index into Function::callees, until it is inlined
  std::optional<Operand> guard;
  std::vector<Operand> results;
  std::vector<Operand> inputs;
  std::vector<Access> accesses;

  uint32_t result_bits() const { return wide ? type.bits * 2U : type.bits; }
};

// Memory that is private to the thread: a parameter, an argument of a call, or a stack frame.
struct Object {
  uint32_t size = 0;
  uint32_t alignment = 1;
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<Object> objects;  // the kernel's parameters come first
  uint32_t parameter_count = 0;
  uint32_t register_count = 0;
};

}  // namespace cuvet::kernels::ptx
