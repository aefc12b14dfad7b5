// See docs/rules/use-after-free.md.
#include "analyzer/model/pieces.h"
#include "analyzer/rules/arguments.h"
#include "analyzer/rules/evidence.h"
#include "analyzer/rules/shared_blocks.h"

namespace cuvet::rules {
namespace {

struct UsedFreed {
  Actor actor;
  decode::Access access;
  Thing block;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} {} {} that was freed", actor.text(), verb_of(access), block.with_article()),
            actor.is_in_graph ? fmt::format("a graph keeps addresses, not memory: keep {} for as long as the graph is "
                                            "launched, or update the node",
                                            block.label())
                              : fmt::format("free {} only after its last use", block.label())};
  }
};

class UseAfterFree : public Rule {
 public:
  explicit UseAfterFree(const Setting& setting) : Rule(setting), pieces_(setting.pieces), shared_(setting) {}

  void created(const Object& object) override { shared_.created(object); }
  void ended(const Object& object) override { shared_.ended(object); }
  void finish() override { shared_.finish(); }

  void inspect(const Step& step) override {
    shared_.inspect(step);
    for (const MemoryUse& use : step.memory) {
      if (uses_dead_block(step, use) && !use.block->died_of(Death::Cause::kTeardown) &&
          !is_reachable_host_memory(step, use) && pieces_.freed_input(step, use.address) == nullptr)
        report_use(step, use);
    }
  }

 private:
  // Memory that is no longer registered is still the program's own.
  [[nodiscard]] bool is_reachable_host_memory(const Step& step, const MemoryUse& use) const {
    const auto device = model.definitions().devices.find(step.device());
    return use.block->memory == MemoryKind::kRegistered &&
           (device == model.definitions().devices.end() || device->second.reaches_pageable);
  }

  void report_use(const Step& step, const MemoryUse& use) {
    const ObservationId id = report(step, argument_variant(model, stage, step, use), [&](Observation& observation) {
      observation.was_accepted = use.range != nullptr && !step.node && step.call->succeeded();
      observation.needs_whole_trace = step.call->succeeded();
      add_argument(observation, model, step, use);
      add_history(observation, model, *use.block);
      return UsedFreed{Actor(model, step), access_of(use), Thing(*use.block)};
    });
    note_latest(reporter[id], step);
  }

  const model::Pieces& pieces_;
  SharedBlocks shared_;
};

}  // namespace

std::unique_ptr<Rule> make_use_after_free(const Setting& setting) { return make<UseAfterFree>(setting); }

}  // namespace cuvet::rules
