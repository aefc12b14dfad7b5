// See docs/rules/alloc-churn.md.
#include "analyzer/rules/waste.h"

namespace cuvet::rules {
namespace {

constexpr uint64_t kLeastReusable = 100;
// A loop that does nothing but allocate and free tests the allocator, and is of interest only if it is slow.
constexpr uint64_t kLeastSavingWithoutWork = kMillisecond;
// A free also waits for the device. One that takes longer than this is taken to have waited for useful work.
constexpr uint64_t kLongestFree = kMillisecond;
// Apart from that wait, a free takes about as long as the allocation did, and this for learning that the device is
// idle.
constexpr uint64_t kFreeLatency = 10 * kMicrosecond;

bool has_no_pool(MemoryKind kind) {
  return kind == MemoryKind::kDevice || kind == MemoryKind::kManaged || kind == MemoryKind::kPinned ||
         kind == MemoryKind::kRegistered;
}

struct Churned {
  MemoryKind kind;
  bool were_pools_off;

  [[nodiscard]] Words words() const {
    Words words{fmt::format("{} is allocated and freed over and over", model::noun_of(Kind::kMemory, kind)),
                "allocate once and reuse the block"};
    if (kind == MemoryKind::kDevice) words.help += ", or take it from a pool with cuMemAllocAsync or cudaMallocAsync";
    if (kind == MemoryKind::kRegistered) {
      words = {"host memory is registered and unregistered over and over",
               "register it once and keep it, or copy through a pinned buffer"};
    }
    if (were_pools_off) words.help = "caching allocators were turned off for this run, by --no-pools or by the program";
    return words;
  }
};

class AllocChurn : public SlowPatternRule {
 public:
  using SlowPatternRule::SlowPatternRule;

  void inspect(const Step& step) override {
    if (step.queue != nullptr) last_work_ = step.site.index;
    const auto* allocate = step.as<decode::Allocate>();
    if ((allocate == nullptr && step.as<decode::Free>() == nullptr) || !is_direct(step)) return;
    const trace::Call& call = *step.call;
    if (allocate != nullptr) {
      if (!has_no_pool(allocate->kind)) return;
      Source& source = sources_[step.site.stack];
      source.kind = allocate->kind;
      source.has_work = source.has_work || (source.last_allocation != 0 && last_work_ > source.last_allocation);
      source.last_allocation = call.index;
      source.last_allocation_time = duration_of(call);
      source.waste.add(step.site, step.device(), 1, duration_of(call), {call.enter, call.exit});
      if (source.spare == 0) return;
      --source.spare, ++source.reusable;
      source.waste.add_saving(duration_of(call) + std::min(source.last_free_time, duration_of(call) + kFreeLatency));
    } else if (step.target != nullptr && step.target->is_alive() && has_no_pool(step.target->memory)) {
      const auto found = sources_.find(step.target->created.stack);
      if (!step.target->created || found == sources_.end()) return;
      Source& source = found->second;
      const uint64_t time =
          duration_of(call) <= kLongestFree ? duration_of(call) : std::min(source.last_allocation_time, kLongestFree);
      source.waste.add(step.site, step.device(), 0, time, {call.enter, call.exit});
      if (!source.first_free) source.first_free = step.site;
      source.last_free_time = duration_of(call);
      ++source.spare;
    }
  }

  void finish() override {
    const std::string_view no_pools = model.definitions().property("no_pools");
    const bool were_pools_off = !no_pools.empty() && no_pools != "0";
    for (const auto& [stack, source] : sources_) {
      if (source.reusable < kLeastReusable) continue;
      if (!source.has_work && source.waste.cost().saving < kLeastSavingWithoutWork) continue;
      Observation observation = wasted(source.waste, Churned{source.kind, were_pools_off});
      observation.claim.subject = model::noun_of(Kind::kMemory, source.kind);
      observation.related.push_back(
          {"the first block", source.kind == MemoryKind::kRegistered ? "unregistered" : "freed", source.first_free});
      if (were_pools_off) observation.at_most(Severity::kNote);
      reporter.add(std::move(observation));
    }
  }

 private:
  struct Source {
    Waste waste;
    MemoryKind kind = MemoryKind::kDevice;
    Site first_free;
    uint64_t last_allocation_time = 0;
    uint64_t last_free_time = 0;
    uint64_t spare = 0;            // the blocks that a cache would hold now
    uint64_t reusable = 0;         // the allocations that it would have served
    uint64_t last_allocation = 0;  // a call's index
    bool has_work = false;         // the device was given some between two allocations
  };

  std::map<uint32_t, Source> sources_;
  uint64_t last_work_ = 0;
};

}  // namespace

std::unique_ptr<Rule> make_alloc_churn(const Setting& setting) { return make<AllocChurn>(setting); }

}  // namespace cuvet::rules
