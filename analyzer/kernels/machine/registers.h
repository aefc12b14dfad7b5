// Gives the operands of one machine instruction after another their meaning in the small form.
#pragma once

#include "analyzer/kernels/builder.h"
#include "analyzer/kernels/images/cubin.h"
#include "analyzer/kernels/machine/listing.h"

namespace cuvet::kernels::machine {

class Registers {
 public:
  // Each register has a shadow, which holds what a guarded instruction would have put into it.
  static constexpr uint32_t kCountWithShadows = 2 * kRegisterCount;

  Registers(const MachineCode& code, Builder& out) : code_(code), out_(out) {}

  // An instruction's results are written only by end(), since they may be among its inputs.
  void begin(const Line& line, uint32_t offset);
  void end();
  // Call this wherever control may arrive from elsewhere.
  void forget_guards() { guards_.fill(0); }

  [[nodiscard]] Operand guard() const { return guard_; }
  Operand read(uint32_t number);
  // These apply the term's sign. Anything that is not an integer operand reads as unknown.
  Operand word(const Term& term) { return with_sign(term.sign, bare(term, 0)); }
  Operand pair(const Term& term);
  Operand predicate(const Term& term);
  // One half of the term, without its sign.
  Operand bare(const Term& term, uint32_t half);
  Operand constant(const Term& term, uint32_t extra_offset, Type type);

  // Whether the present instruction has a result for the register.
  [[nodiscard]] bool is_written(uint32_t number) const;
  void write(uint32_t number, Operand value);
  void write(const Term& term, Operand value, uint32_t index = 0);
  void write_pair(const Term& term, Operand value, Type type = kU64);

 private:
  Operand with_sign(char sign, Operand value);
  Operand patched(const Term& term, uint32_t half);
  Operand driver_constant(uint32_t offset);
  Operand variable_constant(Operand index, uint32_t offset, Type type);

  const MachineCode& code_;
  Builder& out_;
  Operand guard_;
  int guard_code_ = 0;            // the guard's predicate, negative if it is negated, and 0 if there is no guard
  const Patch* patch_ = nullptr;  // of the present instruction
  std::array<int, kRegisterCount> guards_{};  // under which each shadow was written
  std::vector<std::pair<uint32_t, Operand>> results_;
};

}  // namespace cuvet::kernels::machine
