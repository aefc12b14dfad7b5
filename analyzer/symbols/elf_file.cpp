#include "analyzer/symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

namespace cuvet::symbols {
namespace {

constexpr int kMaxDepth = 256;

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

bool is_function(int tag) { return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine; }

template <class Visit>
void for_each_child(Dwarf_Die* parent, Visit visit) {
  Dwarf_Die child;
  if (dwarf_child(parent, &child) != 0) return;
  do visit(&child);
  while (dwarf_siblingof(&child, &child) == 0);
}

template <class Spans>
void add_code_of(Dwarf_Die* entry, Dwarf_Addr bias, Spans& spans) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &begin, &end)) > 0;) {
    // The linker gives discarded code the address 0 or 1.
    if (begin > 1 && begin < end) spans.push_back({begin + bias, end + bias, dwarf_dieoffset(entry)});
  }
}

// A function can be described anywhere: in a namespace, in a class or, like a lambda, in another function. libdw's
// dwarf_getscopes misses the last kind.
template <class Spans>
void add_functions_under(Dwarf_Die* parent, Spans& spans, int depth) {
  if (depth == kMaxDepth) return;
  for_each_child(parent, [&](Dwarf_Die* child) {
    const int tag = dwarf_tag(child);
    if (tag == DW_TAG_subprogram) add_code_of(child, 0, spans);
    if (is_function(tag) || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
        tag == DW_TAG_class_type || tag == DW_TAG_module)
      add_functions_under(child, spans, depth + 1);
  });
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
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;)
    add_code_of(unit, bias, units_);
  std::ranges::sort(units_, {}, &Span::begin);
}

const std::vector<ElfFile::Span>& ElfFile::code_under(uint64_t offset) {
  const auto [entry, is_new] = code_under_.try_emplace(offset);
  std::vector<Span>& spans = entry->second;
  Dwarf_Addr bias = 0;
  Dwarf_Die parent;
  if (!is_new || dwarf_offdie(dwfl_module_getdwarf(module_, &bias), offset, &parent) == nullptr) return spans;
  if (is_function(dwarf_tag(&parent)) || dwarf_tag(&parent) == DW_TAG_lexical_block) {
    for_each_child(&parent, [&](Dwarf_Die* child) {
      if (is_function(dwarf_tag(child)) || dwarf_tag(child) == DW_TAG_lexical_block) add_code_of(child, 0, spans);
    });
  } else {
    add_functions_under(&parent, spans, 0);
  }
  std::ranges::stable_sort(spans, {}, &Span::begin);
  return spans;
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
  std::vector<Dwarf_Die> functions;  // outermost first
  uint64_t parent = span->value;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    const Span* inner = find(code_under(parent), address - bias);
    Dwarf_Die entry;
    if (inner == nullptr || dwarf_offdie(dwfl_module_getdwarf(module_, &bias), inner->value, &entry) == nullptr) break;
    if (is_function(dwarf_tag(&entry))) functions.push_back(entry);
    parent = inner->value;
  }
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
