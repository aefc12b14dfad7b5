// See docs/rules/out-of-bounds.md.
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

// Allocations are padded to this, so an address that close behind a block belongs to no other.
constexpr uint64_t kPadding = 256;

struct RanPastEnd {
  Actor actor;
  decode::Range range;
  Thing block;
  uint64_t block_start;
  uint64_t block_size;
  uint64_t excess;

  [[nodiscard]] Words words() const {
    const uint64_t first = range.address - block_start;
    return {fmt::format("{} {} {} past the end of {}", actor.text(),
                        range.access == decode::Access::kWrite ? "writes" : "reads", counted(excess, "byte"),
                        block.with_article()),
            range.rows > 1 ? "check the pitch, the width in bytes and the number of rows"
                           : "check the size and the offset; sizes are in bytes, not elements",
            {fmt::format("it covers bytes {} to {} of {}, which has {}", first, first + range.extent() - 1,
                         block.label(), block_size)}};
  }
};

class OutOfBounds : public Rule {
 public:
  using Rule::Rule;

  void inspect(const Step& step) override {
    for (const MemoryUse& use : step.memory) {
      if (use.range == nullptr || use.range->access == decode::Access::kNone) continue;
      const Object* block = use.block != nullptr || !is_rejected(step) ? use.block : block_just_before(use.address);
      if (block == nullptr || !block->is_alive() || block->size == 0) continue;
      // Registered memory can go on as pageable memory, and a variable may have been looked up by a part of it.
      const bool may_continue = block->memory == MemoryKind::kRegistered || block->is_borrowed;
      const uint64_t end = use.address + use.range->extent();
      if (end > usable_end(*block, end) && (!may_continue || is_rejected(step))) report_range(step, use, *block, end);
    }
  }

 private:
  [[nodiscard]] const Object* block_just_before(uint64_t address) const {
    const std::vector<const Object*> near = model.objects().blocks_in(address - std::min(address, kPadding), kPadding);
    return near.empty() ? nullptr : near.back();
  }

  // Mappings that adjoin are one stretch of memory.
  [[nodiscard]] uint64_t usable_end(const Object& block, uint64_t wanted) const {
    uint64_t end = block.end();
    while (block.memory == MemoryKind::kMapping && end < wanted) {
      const Object* next = model.objects().block_at(end);
      if (next == nullptr || !next->is_alive() || next->memory != MemoryKind::kMapping) break;
      end = next->end();
    }
    return end;
  }

  void report_range(const Step& step, const MemoryUse& use, const Object& block, uint64_t end) {
    report(step, 0, [&](Observation& observation) {
      observation.needs_whole_trace = step.call->succeeded();
      add_history(observation, model, block);
      return RanPastEnd{Actor(model, step), *use.range, Thing(block),
                        block.handle,       block.size, end - usable_end(block, end)};
    });
  }
};

}  // namespace

std::unique_ptr<Rule> make_out_of_bounds(const Setting& setting) { return make<OutOfBounds>(setting); }

}  // namespace cuvet::rules
