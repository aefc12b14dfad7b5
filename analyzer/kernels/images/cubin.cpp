#include "analyzer/kernels/images/cubin.h"

#include <algorithm>

#include "analyzer/kernels/images/bytes.h"
#include "analyzer/kernels/problem.h"

namespace cuvet::kernels {
namespace {

constexpr size_t kMaxNameLength = 1 << 16;
constexpr size_t kMaxCopiedNames = 64 << 20;  // in bytes, for one kernel
constexpr size_t kMaxCodeBytes = 256 << 20;
constexpr std::string_view kTextPrefix = ".text";
// From this version of NVIDIA's ELF dialect on, the architecture is in the second byte of the flags.
constexpr uint8_t kShiftedFlagsVersion = 8;

// The records of a kernel's `.nv.info` section. Only those of one format have a payload.
struct Attribute {
  uint8_t format;
  uint8_t kind;
  uint16_t size;
};
constexpr uint8_t kFormatWithPayload = 4;
constexpr uint8_t kParameterBank = 0x0A;
constexpr uint8_t kIndirectBranchTargets = 0x34;

template <typename T>
T intact(std::optional<T> value) {
  require(value.has_value(), Reason::kDamagedImage);
  return *value;
}

std::string_view name_at(std::string_view names, uint64_t offset) {
  require(offset <= names.size(), Reason::kDamagedImage);
  return up_to_terminator(names.substr(offset, kMaxNameLength));
}

Patch::Part part_patched_by(const Elf64_Rela& relocation) {
  constexpr uint32_t kLowHalf = 56;
  constexpr uint32_t kHighHalf = 57;
  const uint32_t type = ELF64_R_TYPE(relocation.r_info);
  return type == kLowHalf ? Patch::Part::kLowHalf : type == kHighHalf ? Patch::Part::kHighHalf : Patch::Part::kOther;
}

// Each branch has its offset, a word that is not needed, and a counted list of targets.
void read_branch_targets(std::string_view payload, uint32_t start, MachineCode& code) {
  for (size_t offset = 0; offset < payload.size();) {
    std::vector<uint32_t>& targets = code.branch_targets[start + intact(read<uint32_t>(payload, offset))];
    const uint32_t count = intact(read<uint32_t>(payload, offset + 8));
    offset += 12;
    for (uint32_t index = 0; index < count; ++index, offset += 4) {
      targets.push_back(start + intact(read<uint32_t>(payload, offset)));
    }
  }
}

// `start` is where the function lies in the code.
void read_attributes(std::string_view records, uint32_t start, MachineCode& code) {
  while (const auto attribute = read<Attribute>(records)) {
    const size_t size = attribute->format == kFormatWithPayload ? attribute->size : 0;
    const std::string_view payload = intact(slice(records, sizeof(Attribute), size));
    if (attribute->kind == kParameterBank && start == 0) {
      code.parameters_start = intact(read<uint16_t>(payload, 4));
      code.parameters_size = intact(read<uint16_t>(payload, 6));
    }
    if (attribute->kind == kIndirectBranchTargets) read_branch_targets(payload, start, code);
    records.remove_prefix(sizeof(Attribute) + size);
  }
}

}  // namespace

bool is_cubin(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

Cubin::Cubin(std::string_view bytes) : bytes_(bytes) {
  const auto header = intact(read<Elf64_Ehdr>(bytes));
  require(header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_shentsize == sizeof(Elf64_Shdr), Reason::kDamagedImage);
  architecture_ = (header.e_ident[EI_ABIVERSION] >= kShiftedFlagsVersion ? header.e_flags >> 8 : header.e_flags) & 0xFF;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    sections_.push_back(intact(read<Elf64_Shdr>(bytes, header.e_shoff + index * sizeof(Elf64_Shdr))));
  }
  require(header.e_shstrndx < sections_.size(), Reason::kDamagedImage);
  section_names_ = content(&sections_[header.e_shstrndx]);
  for (size_t index = 0; index < sections_.size(); ++index) {
    section_numbers_.emplace(name_at(section_names_, sections_[index].sh_name), index);
  }
  symbols_ = content(section(".symtab"));
  symbol_names_ = content(section(".strtab"));
}

const Elf64_Shdr* Cubin::section(const std::string& name) const {
  const auto found = section_numbers_.find(name);
  return found == section_numbers_.end() ? nullptr : &sections_[found->second];
}

std::string_view Cubin::content(const Elf64_Shdr* section) const {
  return section == nullptr ? std::string_view() : intact(slice(bytes_, section->sh_offset, section->sh_size));
}

std::string Cubin::name_of(const Elf64_Sym& symbol) const {
  return std::string(name_at(symbol_names_, symbol.st_name));
}

std::string Cubin::embedded_ptx() const {
  std::string text(content(section(".nv_debug_ptx_txt")));
  std::ranges::replace(text, '\0', '\n');
  return text;
}

Elf64_Sym Cubin::symbol_of(const Elf64_Rela& relocation) const {
  return intact(read<Elf64_Sym>(symbols_, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym)));
}

std::vector<Elf64_Rela> Cubin::relocations_of(std::string_view section_name) const {
  std::vector<Elf64_Rela> all;
  const std::string_view plain = content(section(".rel" + std::string(section_name)));
  for (size_t offset = 0; offset < plain.size(); offset += sizeof(Elf64_Rel)) {
    const auto relocation = intact(read<Elf64_Rel>(plain, offset));
    all.push_back({relocation.r_offset, relocation.r_info, 0});
  }
  const std::string_view with_addends = content(section(".rela" + std::string(section_name)));
  for (size_t offset = 0; offset < with_addends.size(); offset += sizeof(Elf64_Rela))
    all.push_back(intact(read<Elf64_Rela>(with_addends, offset)));
  return all;
}

// An entry that adds something to its symbol's address gets an empty name.
std::map<uint32_t, std::string> Cubin::addresses_in_bank() const {
  std::map<uint32_t, std::string> names;
  size_t copied = 0;
  for (const Elf64_Rela& relocation : relocations_of(".nv.constant4")) {
    copied += (names[relocation.r_offset] = relocation.r_addend == 0 ? name_of(symbol_of(relocation)) : "").size();
    require(copied <= kMaxCopiedNames, Reason::kTooComplex);
  }
  return names;
}

// Functions are told apart by their sections, since the linker can leave several with one name.
void Cubin::add_functions(const Elf64_Shdr& kernel, MachineCode& code) const {
  std::vector<const Elf64_Shdr*> functions{&kernel};
  std::map<const Elf64_Shdr*, uint32_t> starts{{&kernel, 0}};
  code.instructions = content(&kernel);
  size_t copied = 0;
  for (size_t next = 0; next < functions.size(); ++next) {
    const uint32_t start = starts[functions[next]];
    const std::string_view name = name_at(section_names_, functions[next]->sh_name);
    const std::string_view attributes = content(section(".nv.info" + std::string(name.substr(kTextPrefix.size()))));
    require((copied += name.size() + attributes.size()) <= kMaxCopiedNames, Reason::kTooComplex);
    read_attributes(attributes, start, code);
    for (const Elf64_Rela& relocation : relocations_of(name)) {
      const Elf64_Sym symbol = symbol_of(relocation);
      Patch& patch = code.patches[start + relocation.r_offset / kInstructionBytes * kInstructionBytes];
      patch = {name_of(symbol), relocation.r_addend, part_patched_by(relocation)};
      require((copied += 1 + patch.symbol.size()) <= kMaxCopiedNames, Reason::kTooComplex);
      const Elf64_Shdr* callee = symbol.st_shndx < sections_.size() ? &sections_[symbol.st_shndx] : nullptr;
      if (callee == nullptr || !name_at(section_names_, callee->sh_name).starts_with(kTextPrefix)) continue;
      const auto [entry, is_new] = starts.try_emplace(callee, code.instructions.size());
      patch.function = entry->second + symbol.st_value;
      if (!is_new) continue;
      functions.push_back(callee);
      code.function_starts.insert(entry->second);
      code.instructions += content(callee);
      require(code.instructions.size() <= kMaxCodeBytes, Reason::kTooComplex);
    }
  }
}

std::map<uint32_t, std::string> Cubin::symbols_in(const Elf64_Shdr* section) const {
  std::map<uint32_t, std::string> names;
  size_t copied = 0;
  for (size_t offset = 0; section != nullptr && offset < symbols_.size(); offset += sizeof(Elf64_Sym)) {
    const auto symbol = intact(read<Elf64_Sym>(symbols_, offset));
    if (symbol.st_shndx != section - sections_.data() || symbol.st_size == 0) continue;
    copied += (names[symbol.st_value] = name_of(symbol)).size();
    require(copied <= kMaxCopiedNames, Reason::kTooComplex);
  }
  return names;
}

std::optional<MachineCode> Cubin::kernel(std::string_view name) const {
  const std::string suffix = "." + std::string(name);
  const Elf64_Shdr* text = section(std::string(kTextPrefix) + suffix);
  if (text == nullptr) return std::nullopt;
  MachineCode code{.architecture = architecture_,
                   .literals = std::string(content(section(".nv.constant2" + suffix))),
                   .constants = symbols_in(section(".nv.constant3")),
                   .addresses = addresses_in_bank()};
  add_functions(*text, code);
  // A kernel without parameters does not say where they would start.
  if (code.parameters_size == 0) code.parameters_start = UINT16_MAX;
  return code;
}

}  // namespace cuvet::kernels
