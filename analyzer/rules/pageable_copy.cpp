// See docs/rules/pageable-copy.md.
#include "analyzer/rules/waste.h"

namespace cuvet::rules {
namespace {

// The driver stages an upload of up to this size and returns at once.
constexpr uint64_t kLargestStagedCopy = 64 << 10;
constexpr uint64_t kLeastRounds = 16;

// Roughly what an H100 on PCIe 5 does. The rates are in bytes a nanosecond.
constexpr uint64_t kPageableRate = 8;
constexpr uint64_t kPinnedRate = 50;
constexpr uint64_t kCopyLatency = 15 * kMicrosecond;
constexpr uint64_t kStagingBytes = 2 << 20;

// A copy also waits for the stream's earlier work, which pinning does not shorten.
uint64_t saved_by_pinning(uint64_t bytes, uint64_t duration, bool is_upload) {
  const uint64_t unhindered = bytes / kPageableRate + kCopyLatency;
  // The driver stages the start of an upload during that wait.
  if (is_upload && duration > 2 * unhindered) bytes -= std::min(bytes, kStagingBytes);
  const uint64_t own = bytes == 0 ? 0 : std::min(duration, bytes / kPageableRate + kCopyLatency);
  return own - std::min(bytes / kPinnedRate, own / 2);
}

struct CopiedPageable {
  bool is_upload;
  uint64_t average_bytes;

  [[nodiscard]] Words words() const {
    return {fmt::format("an asynchronous copy {} pageable host memory holds up the thread", is_upload ? "from" : "to"),
            "pin the host buffer: cuMemHostAlloc, cudaMallocHost, or pin_memory() in PyTorch",
            {fmt::format("{} in each copy, on average", size_text(average_bytes))}};
  }
};

class PageableCopy : public SlowPatternRule {
 public:
  using SlowPatternRule::SlowPatternRule;

  [[nodiscard]] Operations interests() const override {
    return only<decode::Launch, decode::LaunchGraph, decode::Transfer, decode::Synchronize>();
  }

  void inspect(const Step& step) override {
    if (!is_direct(step)) return;
    if (const auto* transfer = step.as<decode::Transfer>()) {
      if (transfer->is_async && transfer->form == decode::Transfer::Form::kCopy) inspect_copy(step);
    } else if (step.as<decode::Launch>() != nullptr || step.as<decode::LaunchGraph>() != nullptr) {
      std::vector<Copies>& pending = pending_[step.site.thread];
      for (const Copies& copies : pending) count(copies);
      pending.clear();
    } else if (const auto* wait = step.as<decode::Synchronize>(); wait != nullptr) {
      // The program never meant these to overlap with anything.
      std::erase_if(pending_[step.site.thread], [&](const Copies& copies) {
        return !wait->is_query || (step.stream != nullptr && step.stream_name() == copies.stream);
      });
    }
  }

  void finish() override {
    for (const auto& [stack, copier] : copiers_) {
      if (copier.rounds < kLeastRounds) continue;
      Observation observation =
          wasted(copier.waste, CopiedPageable{copier.is_upload, copier.bytes / copier.waste.count()});
      observation.claim.subject = copier.is_upload ? "upload" : "download";
      reporter.add(std::move(observation));
    }
  }

 private:
  // Those of one stack since the thread last launched or waited.
  struct Copies {
    Site site;
    int device;
    model::StreamName stream;
    bool is_upload;
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t nanoseconds = 0;
    uint64_t saving = 0;
    uint64_t end = 0;
  };

  struct Copier {
    Waste waste;
    uint64_t rounds = 0;  // loading many arrays at the start is one
    uint64_t bytes = 0;
    bool is_upload = false;
  };

  void inspect_copy(const Step& step) {
    // With no end that is known to be the device's, the addresses may be memory that the trace does not show.
    if (step.handles.empty() && std::ranges::all_of(step.memory, is_pageable)) return;
    const auto host = std::ranges::find_if(
        step.memory, [](const MemoryUse& use) { return is_pageable(use) && use.range->bytes() > kLargestStagedCopy; });
    if (host == step.memory.end()) return;
    std::vector<Copies>& pending = pending_[step.site.thread];
    auto copies = std::ranges::find(pending, step.site.stack, [](const Copies& each) { return each.site.stack; });
    if (copies == pending.end())
      copies = pending.insert(
          copies, {step.site, step.device(), step.stream_name(), host->range->access == decode::Access::kRead});
    ++copies->count;
    copies->bytes += host->range->bytes();
    copies->nanoseconds += duration_of(*step.call);
    copies->saving += saved_by_pinning(host->range->bytes(), duration_of(*step.call), copies->is_upload);
    copies->end = step.call->exit;
  }

  void count(const Copies& copies) {
    Copier& copier = copiers_[copies.site.stack];
    copier.waste.add(copies.site, copies.device, copies.count, copies.nanoseconds, {copies.site.time, copies.end});
    copier.waste.add_saving(copies.saving);
    ++copier.rounds;
    copier.bytes += copies.bytes;
    copier.is_upload = copies.is_upload;
  }

  PerThread<std::vector<Copies>> pending_;
  std::map<uint32_t, Copier> copiers_;
};

}  // namespace

std::unique_ptr<Rule> make_pageable_copy(const Setting& setting) { return make<PageableCopy>(setting); }

}  // namespace cuvet::rules
