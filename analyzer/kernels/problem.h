// Why a kernel or one of its launches could not be analyzed.
#pragma once

#include <cstdint>
#include <string>

namespace cuvet::kernels {

// Packed traces and the cache hold these numbers, so new reasons go at the end.
enum class Reason : uint8_t {
  kNoCode,
  kDamagedImage,
  kUnknownDevice,
  kNoDisassembler,
  kOldDisassembler,
  kDisassemblerFailed,
  kDisassemblerHung,
  kUnknownInstruction,
  kTooComplex,
  kCodeNotKept,
};
inline constexpr Reason kLastReason = Reason::kCodeNotKept;

// Inside this library it is also thrown.
struct Problem {
  Reason reason = Reason::kUnknownInstruction;
  std::string detail;  // an opcode, or what the disassembler said; may be empty
};

inline void require(bool condition, Reason reason = Reason::kUnknownInstruction) {
  if (!condition) throw Problem{reason};
}

}  // namespace cuvet::kernels
