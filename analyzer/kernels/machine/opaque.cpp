#include "analyzer/kernels/machine/opaque.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <utility>

#include "analyzer/kernels/machine/memory.h"
#include "analyzer/kernels/problem.h"

namespace cuvet::kernels::machine {
namespace {

enum class Effect : uint8_t {
  kNone,
  kFlags,    // it sets the predicates that it begins with
  kWord,     // and one register
  kPair,     // or two
  kSized,    // or as many as a load with its modifiers
  kInteger,  // the same, with a result that may be an address if an input is
  kConversion,
  kMatrix,
  kMatrixLoad,
  kTexture,
  kSurfaceWrite,
};

std::unordered_map<std::string_view, Effect> make_effects() {
  std::unordered_map<std::string_view, Effect> effects;
  const auto add = [&](Effect effect, std::string_view names) {
    while (!names.empty()) {
      const std::string_view name = names.substr(0, names.find(' '));
      effects.emplace(name, effect);
      names.remove_prefix(std::min(names.size(), name.size() + 1));
    }
  };
  add(Effect::kNone,
      "NOP BAR BSSY BSYNC BREAK YIELD WARPSYNC ENDCOLLECTIVE WARPGROUP WARPGROUPSET DEPBAR LDGDEPBAR MEMBAR FENCE "
      "ERRBAR CGAERRBAR CCTL CCTLL CCTLT UCCTL NANOSLEEP PMTRIG ACQBULK ACQSHMINIT PREEXIT UCGABAR_ARV UCGABAR_WAIT "
      "ARRIVES STSM STAS REDAS STTM R2B UMEMSETS USETSHMSZ UTMACMDFLUSH UTMACCTL UTMAPF UBLKPF UVIRTCOUNT "
      "UGETNEXTWORKID UTCBAR UTCCP UTCSHIFT UTCHMMA UTCIMMA UTCQMMA UTCOMMA");
  add(Effect::kFlags, "FSETP DSETP HSETP2 FCHK PSETP ISETP PLOP3 USETMAXREG");
  add(Effect::kWord,
      "FADD FADD32I FMUL FMUL32I FFMA FFMA32I FMNMX FMNMX3 FSET FSWZADD FHADD FHFMA MUFU HADD2 HADD2_32I HMUL2 "
      "HMUL2_32I HFMA2 HFMA2_32I HMNMX2 HSET2 VHMNMX F2FP F2IP I2FP I2IP I2I IDP IDP4A VABSDIFF VABSDIFF4 VOTE VOTEU "
      "MATCH ELECT REDUX CREDUX B2R BMOV MOVM QSPC UTCATOMSWS");
  add(Effect::kPair, "DADD DMUL DFMA DMNMX FADD2 FMUL2 FFMA2 LEPC");
  add(Effect::kSized, "LDS ATOMS SYNCS RPCMOV");
  add(Effect::kInteger,
      "MOV MOV32I R2UR SEL FSEL IADD IADD3 IADD32I VIADD IMAD IMUL LEA ISCADD SHF SHL SHR IMNMX VIMNMX VIMNMX3 "
      "VIADDMNMX IABS LOP LOP3 LOP32I PRMT POPC FLO BREV BMSK SGXT SHFL CLEA");
  add(Effect::kConversion, "F2F F2I I2F FRND");
  add(Effect::kMatrix, "HMMA IMMA BMMA DMMA QMMA OMMA HGMMA IGMMA BGMMA QGMMA");
  add(Effect::kMatrixLoad, "LDSM LDTM");
  add(Effect::kTexture, "TEX TLD TLD4 TXD TXQ TMML SULD");
  add(Effect::kSurfaceWrite, "SUST SURED SUATOM");
  return effects;
}

uint32_t number_at_start(std::string_view text) {
  uint32_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

// The result's type is named before the source's, and a type of 32 bits is often left out.
uint32_t converted_words(std::string_view opcode, const Line& line) {
  if (opcode == "F2I") return line.has("S64") || line.has("U64") ? 2 : 1;
  if (opcode != "F2F") return line.has("F64") ? 2 : 1;
  const auto first =
      std::ranges::find_if(line.modifiers, [](std::string_view each) { return is_listed(each, "F16 BF16 F32 F64"); });
  return first != line.modifiers.end() && *first == "F64" ? 2 : 1;
}

uint32_t matrix_words(std::string_view opcode, const Line& line) {
  const auto shape =
      std::ranges::find_if(line.modifiers, [](std::string_view each) { return number_at_start(each) != 0; });
  require(shape != line.modifiers.end());
  const bool has_halves = std::next(shape) != line.modifiers.end() && *std::next(shape) == "F16";
  // A group of 128 threads shares a result of 64 rows, and a warp one of 8 columns.
  uint32_t elements = shape->starts_with("16") ? 4 : 2;
  if (opcode.ends_with("GMMA")) elements = number_at_start(shape->substr(shape->find('x') + 1)) / 2;
  if (opcode == "HMMA" && *shape == "884") return 2;
  return opcode == "DMMA" ? 2 * elements : has_halves ? elements / 2 : elements;
}

uint32_t matrix_load_words(const Line& line) {
  uint32_t words = line.has("4") ? 4 : line.has("2") ? 2 : 1;
  for (const std::string_view modifier : line.modifiers) {
    if (modifier.starts_with('x')) words *= std::min(number_at_start(modifier.substr(1)), kZero);
    if (modifier == "16dp128bit" || modifier == "MT1616") words *= 2;
    if (modifier == "16dp256bit") words *= 4;
  }
  return words;
}

uint32_t result_words(Effect effect, std::string_view opcode, const Line& line) {
  switch (effect) {
    case Effect::kWord: return opcode == "BMOV" ? access_bytes(line) / 4 : 1;
    case Effect::kPair:
    case Effect::kTexture: return opcode == "SULD" ? 4 : 2;
    case Effect::kSized: return opcode == "SYNCS" ? 2 : (access_bytes(line) + 3) / 4;
    case Effect::kInteger: return line.has("WIDE") || (opcode != "SHF" && access_bytes(line) == 8) ? 2 : 1;
    case Effect::kConversion: return converted_words(opcode, line);
    case Effect::kMatrix: return matrix_words(opcode, line);
    case Effect::kMatrixLoad: return matrix_load_words(line);
    case Effect::kSurfaceWrite: return opcode == "SUATOM" ? 2 : 0;
    default: return 0;
  }
}

std::optional<Effect> effect_of(std::string_view opcode) {
  static const auto kEffects = make_effects();
  const auto found = kEffects.find(opcode);
  return found == kEffects.end() ? std::nullopt : std::optional(found->second);
}

// How many registers each input may span. Longer runs are aligned, so a load lies either within four or beyond them.
uint32_t input_words(const Line& line) {
  const bool has_long_integer = line.has("64") || line.has("S64") || line.has("U64");
  switch (effect_of(line.opcode).value_or(Effect::kWord)) {
    case Effect::kFlags:
    case Effect::kWord:
    case Effect::kInteger: return has_long_integer || line.opcode == "DSETP" ? 2 : 1;
    case Effect::kPair: return 2;
    case Effect::kConversion:
      if (line.opcode == "I2F") return has_long_integer ? 2 : 1;
      return line.has("F64") && (line.opcode != "F2F" || converted_words("F2F", line) == 1) ? 2 : 1;
    default: return 4;
  }
}

// Conversions and half-precision instructions can pick a part of a register.
uint32_t input_bits(const Line& line, std::string_view part) {
  if (part == "H0_H0") return 0xFFFF;
  if (part == "H1_H1") return 0xFFFF0000;
  const uint32_t bytes = line.opcode == "I2F" ? access_bytes(line) : 4;
  if (bytes == 1 && is_listed(part, "B1 B2 B3")) return 0xFFU << 8 * (part[1] - '0');
  if (bytes == 2 && part == "H1") return 0xFFFF0000;
  return bytes < 4 && part.empty() ? (1U << 8 * bytes) - 1 : ~0U;
}

}  // namespace

void note_uses(const Line& line, Registers& registers, Builder& out) {
  // These move bytes or pick them apart, and the small form shows how.
  const bool is_exact = is_listed(line.opcode, "MOV SEL PRMT LOP3 SHF SGXT LDG LD STG ST STS STL") ||
                        (line.opcode == "IMAD" && !line.has("WIDE") && !line.has("HI"));
  bool may_be_result = true;
  for (const Term& term : line.terms) {
    if (term.is(Term::Kind::kPredicate)) {
      if (!is_exact && !registers.is_written(term.number)) out.use(registers.read(term.number));
      continue;
    }
    const bool is_result = std::exchange(may_be_result, false) && registers.is_written(term.number);
    if (term.is(Term::Kind::kMemory) || term.is(Term::Kind::kConstant)) out.use(registers.read(term.number));
    if (!term.is(Term::Kind::kRegister) || is_exact || is_result || term.number >= kZero) continue;
    const uint32_t end = std::min(term.number + input_words(line), kZero);
    for (uint32_t number = term.number; number < end; ++number)
      out.use(registers.read(number), input_bits(line, term.suffix));
  }
}

bool lift_opaque(std::string_view opcode, const Line& line, Registers& registers, Builder& out) {
  const auto found = effect_of(opcode);
  if (!found) return false;
  const Effect effect = *found;
  if (effect == Effect::kNone) return true;
  if (effect == Effect::kTexture || effect == Effect::kSurfaceWrite)
    out.touch(effect == Effect::kTexture ? Kind::kRead : Kind::kWrite, out.data(), out.constant(1), registers.guard());

  auto term = line.terms.begin();
  std::vector<Term> flags;
  const auto take_flags = [&](size_t most) {
    for (; most > 0 && term != line.terms.end() && term->is(Term::Kind::kPredicate); --most) flags.push_back(*term++);
  };
  const bool is_vote = opcode.starts_with("VOTE");
  take_flags(is_vote ? 1 : 2);
  const uint32_t words = result_words(effect, opcode, line);
  std::vector<Term> results;
  // A texture's four components go to two pairs of registers.
  const size_t most_results = words == 0 ? 0 : effect == Effect::kTexture && opcode != "SULD" ? 2 : 1;
  while (results.size() < most_results && term != line.terms.end() && term->is(Term::Kind::kRegister))
    results.push_back(*term++);
  if (!results.empty()) take_flags(is_vote ? 1 : 2);

  Operand value = out.data();
  for (; term != line.terms.end(); ++term) {
    // Reading a constant may be an access.
    if (term->is(Term::Kind::kConstant)) registers.bare(*term, 0);
    if (effect != Effect::kInteger || term->is(Term::Kind::kPredicate)) continue;
    for (uint32_t half = 0; half < words; ++half) value = out.mix(value, registers.bare(*term, half));
  }
  for (const Term& flag : flags) registers.write(flag, out.data());
  for (const Term& result : results) {
    for (uint32_t word = 0; word < words; ++word) registers.write(result, value, word);
  }
  return true;
}

}  // namespace cuvet::kernels::machine
