#pragma once

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "analyzer/kernels/kernel_code.h"

namespace cuvet::kernels {

inline constexpr uint64_t kA = 0x7f0000000000;
inline constexpr uint64_t kB = 0x7f0010000000;
inline constexpr uint64_t kC = 0x7f0020000000;

inline std::string built_image(const std::string& name) {
  std::ostringstream content;
  content << std::ifstream(CUVET_KERNEL_IMAGES "/" + name, std::ios::binary).rdbuf();
  return content.str();
}

// A kernel `k` whose three words are in %a, %b and %c.
inline std::string kernel_with(const std::string& body, const std::string& other_functions = "") {
  return ".version 8.0\n.target sm_90\n.address_size 64\n" + other_functions + R"(
    .visible .entry k(.param .u64 pa, .param .u64 pb, .param .u64 pc) {
      .reg .b64 %a, %b, %c, %rd<9>; .reg .b32 %r<9>; .reg .b16 %rs<9>; .reg .pred %p<3>;
      ld.param.u64 %a, [pa]; ld.param.u64 %b, [pb]; ld.param.u64 %c, [pc];
  )" + body +
         "\nret; }";
}

// The use of each of the first words: r(eads), w(rites), a(tomic), e(scapes), i(ndexed), or `-`.
inline std::string uses(const Analysis& analysis, uint32_t words = 3) {
  const auto* code = std::get_if<KernelCode>(&analysis);
  if (code == nullptr) return "not understood";
  std::string text;
  for (uint32_t word = 0; word < words; ++word) {
    const WordUse use = code->use_of(word * kWordBytes);
    if (word != 0) text += ' ';
    if (use.reads) text += 'r';
    if (use.writes) text += 'w';
    if (use.atomic) text += 'a';
    if (use.escapes) text += 'e';
    if (use.indexed) text += 'i';
    if (use.unused()) text += '-';
  }
  return text;
}

// What a launch of 4 x 2 blocks of 32 x 3 threads touches. A range of certain bytes reads `w0+16:4`: its kind, its
// word's index, its distance from that word, and its size. Possible bytes end in `?`, accesses at unknown distances
// read `w0+*`, and those with unknown bases `...`.
inline std::string touches(const Analysis& analysis, const std::vector<uint64_t>& words) {
  const auto* code = std::get_if<KernelCode>(&analysis);
  if (code == nullptr) return "not understood";
  const Footprint footprint = code->footprint({std::as_bytes(std::span(words)), {4, 2, 1}, {32, 3, 1}});
  std::ostringstream text;
  for (const Reach& reach : footprint.reaches) {
    for (const uint32_t offset : reach.words) {
      const std::string name =
          ' ' + std::string(1, "rwaRW"[static_cast<size_t>(reach.kind)]) + std::to_string(offset / 8) + '+';
      const auto print = [&](const Bytes& bytes) {
        text << name << static_cast<int64_t>(bytes.address - words.at(offset / 8)) << ':' << bytes.width;
        if (bytes.rows > 1) text << 'x' << bytes.rows << '/' << bytes.pitch;
      };
      for (const Bytes& bytes : reach.certain) print(bytes);
      if (!reach.possible.empty()) print(reach.possible), text << '?';
      if (reach.is_unbounded) text << name << '*';
      if (reach.follows_wait) text << " after a wait";
    }
  }
  if (footprint.reads_elsewhere || footprint.writes_elsewhere) text << " ...";
  return text.str().erase(0, 1);
}

}  // namespace cuvet::kernels
