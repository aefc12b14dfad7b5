// See docs/rules/uninitialized-read.md.
#include <algorithm>
#include <array>
#include <map>

#include "analyzer/rules/rule.h"

namespace cuvet::rules {
namespace {

constexpr uint64_t kLargestLeadOfBase = 256;  // before its block
constexpr size_t kMaxWrittenStretches = 256;  // in one block; past that, all of it counts as written

struct ReadUnwritten {
  Actor actor;
  Thing block;
  bool is_update;
  std::optional<uint64_t> first_byte;  // nothing if no byte of the block is written

  [[nodiscard]] Words words() const {
    return {fmt::format("{} {} {} that nothing has written", actor.text(), is_update ? "updates" : "reads",
                        block.with_article()),
            "fill it first, with cudaMemset or a copy; new memory is often zero, but only until it is reused",
            {first_byte ? fmt::format("{} is written in part, but not at byte {}", block.label(), *first_byte)
                        : fmt::format("no byte of {} has been written since it was allocated", block.label())}};
  }
};

// The bytes of a block that may have been written.
class Written {
 public:
  void add(uint64_t begin, uint64_t end) {
    auto next = ends_.upper_bound(begin);
    if (next != ends_.begin() && std::prev(next)->second >= end) return;
    if (next != ends_.begin() && std::prev(next)->second >= begin) begin = (--next)->first;
    for (; next != ends_.end() && next->first <= end; next = ends_.erase(next)) end = std::max(end, next->second);
    ends_.emplace(begin, end);
  }

  [[nodiscard]] size_t stretches() const { return ends_.size(); }

  // Where a gap starts that holds at least half of the range. Smaller ones are often padding that is read and ignored.
  [[nodiscard]] std::optional<uint64_t> large_gap_in(uint64_t begin, uint64_t end) const {
    auto next = ends_.upper_bound(begin);
    uint64_t gap = next == ends_.begin() ? begin : std::max(begin, std::prev(next)->second);
    for (; gap < end; gap = (next++)->second) {
      const uint64_t gap_end = next == ends_.end() ? end : std::min(end, next->first);
      if (2 * (gap_end - gap) >= end - begin) return gap;
      if (next == ends_.end()) break;
    }
    return std::nullopt;
  }

 private:
  std::map<uint64_t, uint64_t> ends_;  // by start
};

class UninitializedRead : public Rule {
 public:
  using Rule::Rule;

  // The host, other processes and other interfaces can fill every other kind of memory unseen.
  void created(const Object& object) override {
    const bool is_private = (object.memory == MemoryKind::kDevice || object.memory == MemoryKind::kPool) &&
                            !object.is_host_memory() && !object.is_managed_memory();
    if (object.kind() == Kind::kMemory && is_private && object.size != 0) unfilled_[&object];
  }

  void ended(const Object& object) override { unfilled_.erase(&object); }

  void inspect(const Step& step) override {
    if (unfilled_.empty() || step.is_captured || step.is_refused()) return;
    if (step.as<decode::Launch>() != nullptr) return inspect_launch(step);
    if (writes_unseen(step)) return unfilled_.clear();
    // Such a call writes a value there, or shares the block with another process.
    if (step.memory.empty() && step.call->has(trace::Role::kAddress))
      unfilled_.erase(model.objects().block_at(step.call->number(trace::Role::kAddress)));
    for (const MemoryUse& use : step.memory) {
      if (use.range != nullptr && use.range->access == decode::Access::kRead) continue;
      if (use.range != nullptr) note_written(use.address, accesses::end_of(*use.range));
    }
  }

  // Libraries copy and compute on bytes whose values they know not to matter.
  void grade(Observation& observation, Circumstances& circumstances) override {
    const Party party = circumstances.caller_of(observation.site).kernel_party;
    if (party != Party::kUser && party != Party::kPackage) observation.dismiss();
  }

 private:
  // Some kinds of graph node write without showing where, and the other calls prepare memory for other hardware.
  static bool writes_unseen(const Step& step) {
    if (step.as<decode::LaunchGraph>() != nullptr) return true;
    if (step.as<decode::Allocate>() != nullptr || step.as<decode::Free>() != nullptr ||
        step.as<decode::Synchronize>() != nullptr)
      return false;
    constexpr std::array<std::string_view, 6> kNames = {"cuStreamBatchMemOp",    "cuMemBatchDecompressAsync",
                                                        "cuPointerSetAttribute", "cuMemGetHandleForAddressRange",
                                                        "cuLaunchGrid",          "cuLaunchGridAsync"};
    return std::ranges::find(kNames, step.call->function->name) != kNames.end();
  }

  void inspect_launch(const Step& step) {
    const kernels::Footprint* footprint = stage.providers().footprint();
    // A kernel that is not understood can reach any block, through a pointer in memory.
    if (footprint == nullptr || footprint->writes_elsewhere) return unfilled_.clear();
    // What comes later in the trace may run first if the stream waits for something unseen.
    const bool is_in_order = !model.ordering().is_blind(step.queue->clock);
    for (const kernels::Bytes& bytes : footprint->updated) {
      if (is_in_order) check_bytes(step, bytes, true);
    }
    // A kernel may read what it wrote itself, but an atomic update gives nothing its first value.
    for (const kernels::Reach& reach : footprint->reaches) {
      if (reach.writes() && reach.kind != kernels::Kind::kAtomic) note_written(step, reach);
    }
    for (const kernels::Reach& reach : footprint->reaches) {
      const bool reads = reach.kind == kernels::Kind::kRead || reach.kind == kernels::Kind::kAtomic;
      if (reads && is_in_order && !reach.follows_wait && reach.words.size() == 1) check_reach(step, reach);
    }
    for (const kernels::Reach& reach : footprint->reaches) {
      if (reach.kind == kernels::Kind::kAtomic) note_written(step, reach);
    }
  }

  void note_written(const Step& step, const kernels::Reach& reach) {
    if (reach.is_unbounded && stage.providers().footprint()->reads_long_values) return unfilled_.clear();
    if (reach.words.empty()) return;
    for (const kernels::Bytes& bytes : reach.certain) note_written(bytes.address, bytes.end());
    if (!reach.possible.empty()) note_written(reach.possible.address, reach.possible.end());
    for (const uint32_t offset : reach.words) {
      if (!reach.is_unbounded) return;
      // A base may lie just outside the block that it is used for.
      const uint64_t base = accesses::word_at(*step.as<decode::Launch>(), offset);
      for (const Object* block : model.objects().blocks_in(base - 1, kLargestLeadOfBase)) unfilled_.erase(block);
    }
  }

  void note_written(uint64_t begin, uint64_t end) {
    const Object* first = model.objects().block_at(begin);
    if (first != nullptr && end <= first->end()) return note_written(*first, begin, end);
    for (const Object* block : model.objects().blocks_in(begin, end - begin)) note_written(*block, begin, end);
  }

  void note_written(const Object& block, uint64_t begin, uint64_t end) {
    const auto found = unfilled_.find(&block);
    if (found == unfilled_.end()) return;
    found->second.add(begin, end);
    if ((begin <= block.handle && end >= block.end()) || found->second.stretches() > kMaxWrittenStretches)
      unfilled_.erase(found);
  }

  void check_reach(const Step& step, const kernels::Reach& reach) {
    const bool is_update = reach.kind == kernels::Kind::kAtomic;
    for (const kernels::Bytes& bytes : reach.certain) check_bytes(step, bytes, is_update);
    if (!reach.certain.empty() || !reach.surely_happens) return;
    const auto found = unfilled_.find(accesses::block_of_word(step, reach.words[0]));
    if (found == unfilled_.end() || found->second.stretches() != 0) return;
    // The start of a block may be meant as the end of the one before.
    const Object* before = model.objects().block_at(accesses::word_at(*step.as<decode::Launch>(), reach.words[0]) - 1);
    const bool may_be_end = !is_update && before != nullptr && before != found->first && before->is_alive();
    if (!may_be_end) report_read(step, *found->first, is_update, std::nullopt);
  }

  void check_bytes(const Step& step, const kernels::Bytes& bytes, bool is_update) {
    const auto found = unfilled_.find(model.objects().block_at(bytes.address));
    if (found == unfilled_.end() || bytes.end() > found->first->end()) return;
    const auto gap = found->second.large_gap_in(bytes.address, bytes.end());
    if (!gap) return;
    // Between its rows, a range may have a gap of its own.
    const auto gap_end = *gap + (bytes.end() - bytes.address + 1) / 2;
    if (!accesses::overlap(accesses::range_of(bytes), {*gap, gap_end - *gap})) return;
    report_read(step, *found->first, is_update,
                found->second.stretches() == 0 ? std::nullopt : std::optional(*gap - found->first->handle));
  }

  void report_read(const Step& step, const Object& block, bool is_update, std::optional<uint64_t> first_byte) {
    report(step, step.as<decode::Launch>()->kernel, [&](Observation& observation) {
      observation.needs_whole_trace = true;
      add_history(observation, model, block);
      return ReadUnwritten{Actor(model, step), Thing(block), is_update, first_byte};
    });
    unfilled_.erase(&block);
  }

  std::unordered_map<const Object*, Written> unfilled_;
};

}  // namespace

std::unique_ptr<Rule> make_uninitialized_read(const Setting& setting) { return make<UninitializedRead>(setting); }

}  // namespace cuvet::rules
