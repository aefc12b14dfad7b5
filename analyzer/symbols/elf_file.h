// Names and source lines from one ELF file, through libdw.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct Dwfl;
struct Dwfl_Module;

namespace cuvet::symbols {

struct SourceFrame {
  std::string function;  // the mangled name; empty if unknown
  std::string file;
  uint32_t line = 0;
};

class ElfFile {
 public:
  // Returns null if the file is not an ELF file.
  static std::unique_ptr<ElfFile> open(const std::string& path);
  ~ElfFile();

  [[nodiscard]] std::string build_id() const;
  // Returns one frame, or several if code was inlined at the address, innermost first.
  std::vector<SourceFrame> frames_at(uint64_t address, bool with_lines);

 private:
  struct Span {
    uint64_t begin;
    uint64_t end;
    uint64_t value;  // a symbol's index, or the offset of an entry of the debug information
  };
  static const Span* find(const std::vector<Span>& spans, uint64_t address);

  ElfFile(Dwfl* session, Dwfl_Module* module) : session_(session), module_(module) {}
  std::string symbol_at(uint64_t address);
  void index_units();
  // The functions of a compilation unit, or the blocks and inlined calls directly inside a function or block.
  const std::vector<Span>& code_under(uint64_t offset);

  Dwfl* session_;
  Dwfl_Module* module_;
  // We index these ourselves: libdw searches symbols linearly, and finds compilation units only through a table that
  // clang does not write.
  std::vector<Span> symbols_;
  std::vector<Span> units_;
  std::unordered_map<uint64_t, std::vector<Span>> code_under_;
  bool has_symbols_ = false;
  bool has_units_ = false;
};

}  // namespace cuvet::symbols
