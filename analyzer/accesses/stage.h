// The stage between the model and the rules. For each step it gives the operands of the work, keeps their history,
// and counts the launches whose accesses are not known.
#pragma once

#include "analyzer/accesses/history.h"
#include "analyzer/model/model.h"

namespace cuvet::accesses {

class Stage {
 public:
  Stage(const model::Model& model, KernelFacts& facts) : model_(model), providers_(model.definitions(), facts) {}

  // The rules see a step between these two.
  void begin(const model::Step& step);
  void end(const model::Step& step);
  void created(const model::Object& object);
  void ended(const model::Object& object);

  // Those of the present step, each with its block.
  [[nodiscard]] std::span<const Providers::BlockOperand> operands() const { return operands_; }
  Providers& providers() { return providers_; }

  // The history is kept only once a rule has asked for it, which it must do before the first step.
  History& history() { return history_ ? *history_ : history_.emplace(model_.ordering(), providers_); }
  [[nodiscard]] uint64_t evictions_that_mattered() const { return history_ ? history_->evictions_that_mattered() : 0; }

  [[nodiscard]] Coverage coverage() const;

 private:
  const model::Model& model_;
  Providers providers_;
  std::optional<History> history_;
  std::vector<Providers::BlockOperand> operands_;
  // The present step, if it is a stream-ordered allocation. Its block does not exist until the model applies it.
  const model::Step* allocation_ = nullptr;

  uint64_t launches_ = 0;
  std::unordered_map<uint64_t, uint64_t> unchecked_;  // by the kernel's name and the reason
};

// The clock of the step's work. A call that waits for no stream follows only what the host knows to be complete.
const model::Clock& clock_of(const model::Step& step);

}  // namespace cuvet::accesses
