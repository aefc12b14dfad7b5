// Reads the ELF files that hold machine code.
#pragma once

#include <elf.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cuvet::kernels {

// One kernel's instructions, and all else of its cubin that their meaning depends on. Offsets are in bytes.
struct MachineCode {
  uint32_t architecture = 0;  // 90 for sm_90
  std::string instructions;
  uint32_t parameters_start = 0;  // in constant bank 0
  uint32_t parameters_size = 0;
  std::string literals;                                      // bank 2, which the compiler fills
  std::map<uint32_t, std::string> constants;                 // the `__constant__` variables in bank 3
  std::map<uint32_t, std::string> addresses;                 // the symbols whose addresses the loader puts in bank 4
  std::map<uint32_t, std::string> relocations;               // the symbols that the loader patches into instructions
  std::map<uint32_t, std::vector<uint32_t>> branch_targets;  // of each indirect branch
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
  std::map<uint32_t, std::string> relocations_of(const std::string& section_name) const;
  std::map<uint32_t, std::string> symbols_in(const Elf64_Shdr* section) const;

  std::string_view bytes_;
  uint32_t architecture_ = 0;
  std::vector<Elf64_Shdr> sections_;
  std::unordered_map<std::string_view, size_t> section_numbers_;
  std::string_view symbols_;
  std::string_view symbol_names_;
};

}  // namespace cuvet::kernels
