// Finds and runs NVIDIA's disassembler, nvdisasm.
#pragma once

#include <span>

#include "analyzer/toolchain/child.h"
#include "analyzer/toolchain/discovery.h"

namespace cuvet::toolchain {

// In the order in which they are tried. One that the user names, with `chosen` or CUVET_NVDISASM, is the only one, and
// may be missing. `program_files` are the libraries of a traced program, beside which Triton's copy may lie.
std::vector<Found> find_disassemblers(const std::filesystem::path& chosen, std::span<const std::string> program_files);

struct Disassembly {
  enum class Outcome : uint8_t { kDone, kMissing, kTooOld, kRefused, kCrashed, kHung };

  Outcome outcome = Outcome::kMissing;
  std::string text;  // the listing, or else what went wrong
};

// Uses the first program that knows the architecture. `instructions` are bare, with no ELF file around them.
Disassembly disassemble(std::span<const Found> programs, uint32_t architecture, std::string_view instructions);

// For `cuvet doctor`.
Check check_disassembler(const Workshop& workshop);

}  // namespace cuvet::toolchain
