// See docs/rules/out-of-bounds.md.
#include <algorithm>

#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

// Allocations are padded to this, so an address that close behind a block belongs to no other.
constexpr uint64_t kPadding = 256;

// An address further than this from its block may have been meant for memory that the trace does not show.
constexpr uint64_t kNearby = uint64_t{2} << 20;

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

struct KernelStrayed {
  Actor actor;
  bool writes;
  kernels::Witness witness;
  Thing block;
  uint64_t block_start;
  uint64_t block_size;
  uint64_t excess;

  [[nodiscard]] Words words() const {
    const bool is_before = witness.address < block_start;
    const auto text = [](const std::array<uint32_t, 3>& id) {
      return fmt::format("({}, {}, {})", id[0], id[1], id[2]);
    };
    return {fmt::format("{} {} {} {} of {}", actor.text(), writes ? "writes" : "reads", counted(excess, "byte"),
                        is_before ? "before the start" : "past the end", block.with_article()),
            "check the kernel's bounds test, the count that it is given, and the size of the allocation",
            {fmt::format("thread {} of block {} {} byte {} of {}, which has {}", text(witness.thread),
                         text(witness.block), writes ? "writes" : "reads",
                         static_cast<int64_t>(witness.address - block_start), block.label(), block_size)}};
  }
};

class OutOfBounds : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return only<decode::Launch, decode::Transfer>(); }

  void inspect(const Step& step) override {
    if (const kernels::Footprint* footprint = stage.providers().footprint()) {
      for (const kernels::Reach& reach : footprint->reaches) inspect_reach(step, reach);
    }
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

  // Libraries read whole vectors where they know that the padding makes it safe.
  void grade(Observation& observation, Circumstances& circumstances) override {
    if (!observation.claim.facts.is<KernelStrayed>()) return;
    const auto& strayed = observation.claim.facts.as<KernelStrayed>();
    const bool is_in_padding =
        strayed.witness.address / kPadding == (strayed.block_start + strayed.block_size - 1) / kPadding;
    if (!strayed.writes && is_in_padding && circumstances.caller_of(observation.site).kernel_party != Party::kUser)
      observation.dismiss();
  }

 private:
  void inspect_reach(const Step& step, const kernels::Reach& reach) {
    if (reach.certain.empty()) return;
    if (reach.words.empty()) return inspect_variable(step, reach);
    const Object* block = accesses::block_of_word(step, reach.words[0]);
    if (block == nullptr || !block->is_alive() || block->size == 0 || block->is_borrowed ||
        block->memory == MemoryKind::kRegistered)
      return;
    const uint64_t end = usable_end(*block, reach.highest.address + 1);
    if (reach.highest.address >= end && is_stray(reach, *block, end, reach.highest.address)) {
      report_kernel(step, reach, *block, reach.highest, reach.highest.address + 1 - end);
    } else if (reach.lowest.address < block->handle && block->memory != MemoryKind::kMapping &&
               is_stray(reach, *block, block->handle, reach.lowest.address)) {
      report_kernel(step, reach, *block, reach.lowest, block->handle - reach.lowest.address);
    }
  }

  // Reads are left out, since compilers move those of constant memory ahead of the tests that guard them.
  void inspect_variable(const Step& step, const kernels::Reach& reach) {
    if (!reach.writes() || reach.symbols.size() != 1) return;
    const Object* block = stage.providers().variables().find(step, step.as<decode::Launch>()->kernel, reach.symbols[0]);
    if (block == nullptr || block->size == 0 || reach.highest.address - block->size >= kNearby) return;
    kernels::Witness witness = reach.highest;
    witness.address += block->handle;
    report_kernel(step, reach, *block, witness, witness.address + 1 - block->end());
  }

  // Correct kernels reach one block from another's address, through a stride or an offset that is the distance between
  // them. So the access must run across the block's edge, or land close by where nothing is.
  [[nodiscard]] bool is_stray(const kernels::Reach& reach, const Object& block, uint64_t edge, uint64_t address) const {
    const auto runs_across = [&](const kernels::Bytes& bytes) {
      if (bytes.address >= edge || bytes.end() <= edge) return false;
      const uint64_t inside = edge == block.handle ? bytes.end() - edge : edge - bytes.address;
      const uint64_t step = bytes.layers > 1 ? bytes.layer_pitch : bytes.pitch;
      return step < std::min(inside, block.size);
    };
    if (std::ranges::any_of(reach.certain, runs_across)) return true;
    const Object* other = model.objects().block_at(address);
    return (other == nullptr || !other->is_alive()) && std::max(address, edge) - std::min(address, edge) < kNearby;
  }

  void report_kernel(const Step& step, const kernels::Reach& reach, const Object& block,
                     const kernels::Witness& witness, uint64_t excess) {
    report(step, uint64_t{step.as<decode::Launch>()->kernel} << 1 | (reach.writes() ? 1 : 0),
           [&](Observation& observation) {
             observation.needs_whole_trace = true;
             add_history(observation, model, block);
             return KernelStrayed{Actor(model, step), reach.writes(), witness, Thing(block),
                                  block.handle,       block.size,     excess};
           });
  }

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
