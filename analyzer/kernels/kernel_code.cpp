#include "analyzer/kernels/kernel_code.h"

#include "analyzer/kernels/grid/interpreter.h"
#include "analyzer/kernels/machine/lifter.h"
#include "analyzer/kernels/ptx/lowering.h"
#include "analyzer/kernels/slicer.h"

namespace cuvet::kernels {
namespace {

constexpr size_t kMaxKernelSteps = 30'000'000;

// Runs the kernel with nothing known of its launch.
std::vector<WordUse> find_word_uses(const Program& program, uint32_t parameter_bytes) {
  Interpreter interpreter(program, Parameters(std::nullopt, parameter_bytes), std::nullopt);
  require(interpreter.run(std::nullopt, kMaxKernelSteps) == Interpreter::Outcome::kFinished, Reason::kTooComplex);
  const SourceSets& sets = interpreter.sets();
  std::vector<WordUse> uses(parameter_bytes / kWordBytes);
  const auto mark = [&](SourceSets::Id sources, bool WordUse::* use) {
    const bool is_indexed = sets.has(sources, kIndexedSource);
    for (const Source word : sets.members(sources)) {
      if (word < uses.size()) uses[word].*use = true, uses[word].indexed |= is_indexed;
    }
  };
  for (const Contact& contact : interpreter.contacts()) {
    mark(contact.sources, contact.kind == Kind::kRead    ? &WordUse::reads
                          : contact.kind == Kind::kWrite ? &WordUse::writes
                                                         : &WordUse::atomic);
  }
  mark(interpreter.escaped(), &WordUse::escapes);
  if (sets.has(interpreter.escaped(), kParametersSource)) {
    for (WordUse& use : uses) use.escapes = true;
  }
  return uses;
}

}  // namespace

KernelCode KernelCode::analyze(Program program, uint32_t parameter_bytes) {
  require(parameter_bytes <= kMaxParameterBytes, Reason::kTooComplex);
  std::vector<WordUse> uses = find_word_uses(slice_program(program, StoredValues::kKeep), parameter_bytes);
  return KernelCode({std::move(uses), slice_program(std::move(program), StoredValues::kDrop)});
}

Analysis KernelCode::from_ptx(std::string_view ptx, std::string_view kernel_name,
                              std::span<const ParameterSlot> driver_layout) try {
  ptx::Lowered lowered = ptx::lower(ptx, kernel_name, driver_layout);
  return analyze(std::move(lowered.program), lowered.parameter_bytes);
} catch (const Problem& problem) {
  return problem;
}

Analysis KernelCode::from_machine_code(const MachineCode& code, std::string_view listing, uint64_t start) try {
  return analyze(machine::lift(code, listing, start), code.parameters_size);
} catch (const Problem& problem) {
  // The trouble may lie in a function that it calls. The kernel's own accesses are still worth knowing then.
  MachineCode alone = code;
  bool had_callees = false;
  for (auto& [offset, patch] : alone.patches) {
    if (patch.function > 0 && patch.addend == 0) patch = {patch.symbol}, had_callees = true;
  }
  return had_callees ? from_machine_code(alone, listing, start) : problem;
}

WordUse KernelCode::use_of(uint32_t offset) const {
  const size_t word = offset / kWordBytes;
  if (offset % kWordBytes != 0) return {.escapes = true};
  return word < content_->uses.size() ? content_->uses[word] : WordUse();
}

}  // namespace cuvet::kernels
