// Reads the ELF files that hold machine code.
#pragma once

#include <elf.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cuvet::kernels {

inline constexpr uint32_t kInstructionBytes = 16;

// An address that the loader writes into an instruction.
struct Patch {
  enum class Part : uint8_t { kOther, kLowHalf, kHighHalf };

  std::string symbol;
  int64_t addend = 0;
  Part part = Part::kOther;
  std::optional<uint32_t> function;  // where the symbol starts in the code, if it is a function there
};

// One kernel's instructions, and all else of its cubin that their meaning depends on. Offsets are in bytes. Code that
// is compiled separately (-rdc, -G) keeps each function apart, and those that the kernel needs are put behind it.
struct MachineCode {
  uint32_t architecture = 0;  // 90 for sm_90
  std::string instructions;
  uint32_t parameters_start = 0;  // in constant bank 0
  uint32_t parameters_size = 0;
  std::string literals;                                      // bank 2, which the compiler fills
  std::map<uint32_t, std::string> constants;                 // the `__constant__` variables in bank 3
  std::map<uint32_t, std::string> addresses;                 // the symbols whose addresses the loader puts in bank 4
  std::map<uint32_t, Patch> patches;                         // by the offset of their instruction
  std::map<uint32_t, std::vector<uint32_t>> branch_targets;  // of each indirect branch
  std::set<uint32_t> function_starts{0};
};

bool is_cubin(std::string_view bytes);

// It refers to the bytes that it is given. Anything damaged throws Problem.
class Cubin {
 public:
  explicit Cubin(std::string_view bytes);

  uint32_t architecture() const { return architecture_; }
  // ptxas keeps the PTX of a cubin that is built with line information. Empty for any other.
  std::string embedded_ptx() const;
  std::optional<MachineCode> kernel(std::string_view name) const;

 private:
  const Elf64_Shdr* section(const std::string& name) const;
  std::string_view content(const Elf64_Shdr* section) const;
  std::string name_of(const Elf64_Sym& symbol) const;
  Elf64_Sym symbol_of(const Elf64_Rela& relocation) const;
  std::vector<Elf64_Rela> relocations_of(std::string_view section_name) const;
  std::map<uint32_t, std::string> addresses_in_bank() const;
  void add_functions(const Elf64_Shdr& kernel, MachineCode& code) const;
  std::map<uint32_t, std::string> symbols_in(const Elf64_Shdr* section) const;

  std::string_view bytes_;
  uint32_t architecture_ = 0;
  std::vector<Elf64_Shdr> sections_;
  std::unordered_map<std::string_view, size_t> section_numbers_;
  std::string_view section_names_;
  std::string_view symbols_;
  std::string_view symbol_names_;
};

}  // namespace cuvet::kernels
