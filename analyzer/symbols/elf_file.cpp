#include "analyzer/symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

namespace cuvet::symbols {
namespace {

const char* text_attribute(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

Dwarf_Word number_attribute(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

std::string name_of(Dwarf_Die* function) {
  const char* name = text_attribute(function, DW_AT_linkage_name);
  if (name == nullptr) name = text_attribute(function, DW_AT_MIPS_linkage_name);
  if (name == nullptr) name = text_attribute(function, DW_AT_name);
  return name == nullptr ? "" : name;
}

std::string full_path(Dwarf_Die* unit, const char* file) {
  if (file == nullptr) return {};
  const char* directory = text_attribute(unit, DW_AT_comp_dir);
  return (std::filesystem::path(directory == nullptr ? "" : directory) / file).lexically_normal();
}

// Collects the functions that contain an address, outermost first. libdw's dwarf_getscopes is not used, since it misses
// functions that are nested in another, such as lambdas.
bool find_functions(Dwarf_Die* parent, Dwarf_Addr address, bool is_inside, std::vector<Dwarf_Die>& found,
                    int depth = 0) {
  constexpr int kMaxDepth = 256;
  Dwarf_Die child;
  if (depth == kMaxDepth || dwarf_child(parent, &child) != 0) return false;
  do {
    const int tag = dwarf_tag(&child);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    const bool is_code = is_function || tag == DW_TAG_lexical_block;
    if (is_code && dwarf_haspc(&child, address) == 1) {
      if (is_function) found.push_back(child);
      find_functions(&child, address, true, found, depth + 1);
      return true;
    }
    const bool is_scope =
        tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_module;
    if (!is_inside && (is_code || is_scope) && find_functions(&child, address, false, found, depth + 1)) return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  static const Dwfl_Callbacks kCallbacks{nullptr, dwfl_standard_find_debuginfo, dwfl_offline_section_address, nullptr};
  Dwfl* session = dwfl_begin(&kCallbacks);
  Dwfl_Module* module = session == nullptr ? nullptr : dwfl_report_elf(session, "", path.c_str(), -1, 0, true);
  std::unique_ptr<ElfFile> file(new ElfFile(session, module));
  return module != nullptr && dwfl_report_end(session, nullptr, nullptr) == 0 ? std::move(file) : nullptr;
}

ElfFile::~ElfFile() { dwfl_end(session_); }

std::string ElfFile::build_id() const {
  const unsigned char* bits = nullptr;
  GElf_Addr address = 0;
  const int size = dwfl_module_build_id(module_, &bits, &address);
  return size <= 0 ? "" : std::string(reinterpret_cast<const char*>(bits), static_cast<size_t>(size));
}

const ElfFile::Span* ElfFile::find(const std::vector<Span>& spans, uint64_t address) {
  auto after = std::ranges::upper_bound(spans, address, {}, &Span::begin);
  return after != spans.begin() && address < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

std::string ElfFile::symbol_at(uint64_t address) {
  GElf_Sym symbol;
  GElf_Addr start = 0;
  if (!std::exchange(has_symbols_, true)) {
    for (int index = dwfl_module_getsymtab(module_) - 1; index > 0; --index) {
      if (dwfl_module_getsym_info(module_, index, &symbol, &start, nullptr, nullptr, nullptr) == nullptr) continue;
      if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size != 0)
        symbols_.push_back({start, start + symbol.st_size, static_cast<uint64_t>(index)});
    }
    std::ranges::sort(symbols_, {}, [](const Span& span) { return std::pair(span.begin, span.value); });
  }
  const Span* span = find(symbols_, address);
  if (span == nullptr) return {};
  const std::string_view name =
      dwfl_module_getsym_info(module_, static_cast<int>(span->value), &symbol, &start, nullptr, nullptr, nullptr);
  // Drop a symbol version (@GLIBC_2.2) or the suffix of a part that the compiler split off (.cold).
  return std::string(name.substr(0, name.find_first_of("@.")));
}

void ElfFile::index_units() {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
    Dwarf_Addr base = 0;
    Dwarf_Addr begin = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &begin, &end)) > 0;) {
      // The linker gives discarded code the address 0 or 1.
      if (begin > 1) units_.push_back({begin + bias, end + bias, dwarf_dieoffset(unit)});
    }
  }
  std::ranges::sort(units_, {}, &Span::begin);
}

std::vector<SourceFrame> ElfFile::frames_at(uint64_t address, bool with_lines) {
  const std::string symbol = symbol_at(address);
  if (with_lines && !std::exchange(has_units_, true)) index_units();
  const Span* span = with_lines ? find(units_, address) : nullptr;
  Dwarf_Addr bias = 0;
  Dwarf_Die unit;
  if (span == nullptr || dwarf_offdie(dwfl_module_getdwarf(module_, &bias), span->value, &unit) == nullptr)
    return {{symbol}};

  SourceFrame frame;
  if (Dwarf_Line* line = dwarf_getsrc_die(&unit, address - bias)) {
    int number = 0;
    dwarf_lineno(line, &number);
    frame = {{}, full_path(&unit, dwarf_linesrc(line, nullptr, nullptr)), static_cast<uint32_t>(number)};
  }
  std::vector<Dwarf_Die> functions;
  find_functions(&unit, address - bias, false, functions);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  std::vector<SourceFrame> frames;
  for (; functions.size() > 1; functions.pop_back()) {
    Dwarf_Die* inlined = &functions.back();
    frame.function = name_of(inlined);
    frames.push_back(frame);
    frame.file = full_path(&unit, dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), nullptr, nullptr));
    frame.line = static_cast<uint32_t>(number_attribute(inlined, DW_AT_call_line));
  }
  frame.function = symbol.empty() && !functions.empty() ? name_of(&functions.front()) : symbol;
  frames.push_back(frame);
  return frames;
}

}  // namespace cuvet::symbols
