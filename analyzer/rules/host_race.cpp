// See docs/rules/host-race.md.
#include <algorithm>
#include <deque>

#include "analyzer/rules/rule.h"

namespace cuvet::rules {
namespace {

using decode::HostAccess;

// More than the recorder follows at once.
constexpr size_t kMaxHostUses = 1024;

bool is_in_host_reach(const Object* block) {
  return block != nullptr && block->is_alive() && (block->is_host_memory() || block->memory == MemoryKind::kManaged);
}

struct HostRaced {
  Actor actor;
  model::StreamName stream;
  bool device_writes;
  HostAccess::Kind access;
  Thing block;
  uint64_t offset;

  [[nodiscard]] Words words() const {
    const std::string wait =
        fmt::format("wait for {}, or for an event recorded there after this call,", stream_text(stream));
    if (access == HostAccess::Kind::kChanged) {
      return {fmt::format("the host changed the {} that {} uploads, before waiting for the upload", block.noun(),
                          actor.text()),
              fmt::format("{} before the buffer is filled again; run with --watch-host to see the host's line", wait),
              {fmt::format("an asynchronous upload reads its source when it runs; this one starts at byte {} of {}",
                           offset, block.label())}};
    }
    const std::string_view verb = access == HostAccess::Kind::kRead ? "reads" : "writes";
    return {fmt::format("the host {} {} that {} {}, before waiting for it", verb, block.noun(), actor.text(),
                        device_writes ? "writes" : "reads"),
            fmt::format("{} before the host {} the memory", wait, verb),
            {fmt::format("at byte {} of {}", offset, block.label())}};
  }
};

class HostRace : public Rule {
 public:
  using Rule::Rule;

  void inspect(const Step& step) override {
    if (!awaited_.empty()) add_late_waits();
    if (const auto* access = step.as<HostAccess>()) {
      return access->kind == HostAccess::Kind::kChanged ? judge_change(*access) : judge_access(step, *access);
    }
    // The program has asked how kernels can reach the block, and may store that address anywhere.
    if (const auto* alias = step.as<decode::Allocate>(); alias != nullptr && alias->kind == MemoryKind::kAlias) {
      if (const Object* block = model.objects().block_at(alias->host_address)) mapped_.insert(block->id);
    }
    if (const auto* start = step.as<decode::HostFunctionStart>()) running_[step.site.thread] = start->token;
    if (step.call->function->call_class == trace::CallClass::kCallbackReturn) {
      const uint64_t token = running_[step.site.thread];
      std::erase_if(host_functions_, [&](const auto& entry) { return entry.second.token == token; });
    }
    if (step.queue == nullptr) return;
    if (const auto* function = step.as<decode::HostFunction>())
      host_functions_[step.epoch.timeline] = {step.epoch, function->token};
    for (const MemoryUse& use : step.memory) {
      if (is_in_host_reach(use.block)) add(step, use);
    }
  }

  void ended(const Object& object) override { mapped_.erase(object.id); }
  void finish() override { add_late_waits(); }

  void grade(Observation& observation, Circumstances& circumstances) override {
    // NVIDIA's libraries talk to their kernels through memory, and the driver's own threads carry out some copies.
    const auto is_nvidias = [&](const Site& site) { return circumstances.caller_of(site).party == Party::kNvidia; };
    for (const Related& related : observation.related) {
      if (related.role != Role::kOtherSide) continue;
      if (is_nvidias(related.site) || circumstances.caller_of(related.site).party == Party::kSystem)
        observation.dismiss();
    }
    if (is_nvidias(observation.site)) observation.at_most(Severity::kNote);
  }

 private:
  // Memory in the host's reach, as one piece of device work uses it.
  struct Use {
    accesses::Operand operand;
    model::ObjectId block;
    // The host may be in step with the work in a way that the trace does not show, or the work's bytes are unknown.
    bool is_excused;
    // Of an upload: something other than a race can change its source.
    bool may_change;
    // A memset of a word is taken for a flag that the host polls. A copy of one may be a flag, or a result.
    bool sets_flag = false;
    bool may_set_flag = false;

    [[nodiscard]] bool is_kernel() const { return operand.form == accesses::Form::kKernel; }
    // A kernel can do that to any source, since it can tell the host through memory how far a stream has come.
    [[nodiscard]] bool explains_change_of(const Use& upload) const {
      return is_kernel() || sets_flag || (operand.may_write && accesses::overlap(operand.range, upload.operand.range));
    }
  };

  struct QueuedFunction {
    model::Epoch epoch;
    uint64_t token;
  };

  // The model counts work as complete as soon as the host might know that it is. Only a wait proves it.
  [[nodiscard]] bool has_finished(model::Epoch epoch) const {
    if (!model.ordering().is_complete(epoch)) return false;
    using enum trace::CallClass;
    const Site& by = model.ordering().completed_by(epoch.timeline);
    return !by ||
           std::ranges::count(std::array{kHostFunction, kSignal, kWaitUnseen, kRecordEvent, kLaunchGraph, kHostAccess},
                              by.function->call_class) == 0;
  }

  void add(const Step& step, const MemoryUse& memory) {
    if (memory.range != nullptr && memory.range->access == decode::Access::kNone) return;
    std::erase_if(host_functions_, [&](const auto& entry) { return has_finished(entry.second.epoch); });
    // An unfinished host function can fill the buffer, or hold the stream back until the host has done so. A batch
    // can allow the program to reuse its sources at once.
    const bool is_excused = step.is_tentative || !host_functions_.empty() ||
                            model.ordering().is_blind(step.queue->clock) ||
                            step.call->function->name.ends_with("BatchAsync");
    Use use{accesses::kernel_operand(step, memory), memory.block->id, is_excused, mapped_.contains(memory.block->id)};
    if (memory.range != nullptr) {
      use.operand.form = accesses::Form::kCopy;
      use.operand.range = *memory.range;
      use.operand.may_write = memory.range->access == decode::Access::kWrite;
      const auto* transfer = step.as<decode::Transfer>();
      use.may_set_flag = use.operand.may_write && memory.range->extent() <= sizeof(uint64_t);
      use.sets_flag = use.may_set_flag && transfer != nullptr && transfer->form == decode::Transfer::Form::kMemset;
    }
    while (!uses_.empty() && (uses_.size() == kMaxHostUses || has_finished(uses_.front().operand.actor->epoch)))
      uses_.pop_front();
    // A run of kernels need not visit the same uploads again and again.
    const bool is_visited = use.is_kernel() && !uses_.empty() && uses_.back().is_kernel();
    for (auto other = uses_.begin(); other != uses_.end() && !is_visited; ++other) {
      other->may_change = other->may_change || use.explains_change_of(*other);
      use.may_change = use.may_change || (other->explains_change_of(use) && !has_finished(other->operand.actor->epoch));
    }
    uses_.push_back(std::move(use));
  }

  [[nodiscard]] bool is_pending(const Use& use) const {
    return !model.ordering().is_complete(use.operand.actor->epoch);
  }

  void judge_change(const HostAccess& change) {
    for (const Use& use : uses_) {
      const bool is_it = use.operand.actor->site.time == change.submitted && !use.operand.may_write &&
                         use.operand.range.address == change.address;
      if (is_it && is_pending(use) && !use.is_excused && !use.may_change) report_race(use, false, change, {});
    }
  }

  // The latest work that certainly uses the bytes is reported, unless some kernel may have told the host to go ahead.
  void judge_access(const Step& step, const HostAccess& access) {
    const decode::Range bytes{access.address, access.size};
    const Use* rival = nullptr;
    bool rival_writes = false;
    std::vector<accesses::Touch> touches;
    for (const Use& use : uses_) {
      if (!is_pending(use)) continue;
      if (use.sets_flag || (use.is_kernel() && !is_understood(use))) return;
      touches.clear();
      stage.providers().add_touches(use.operand, touches);
      for (const accesses::Touch& touch : touches) {
        if (touch.is_signal || touch.kind == accesses::Kind::kAtomic) return;
        const bool conflicts = touch.writes() || access.kind == HostAccess::Kind::kWrite;
        if (conflicts && !use.is_excused && !touch.certain.empty() && accesses::overlap(touch.certain, bytes))
          rival = &use, rival_writes = touch.writes();
      }
    }
    if (rival != nullptr) report_race(*rival, rival_writes, access, step.site);
  }

  bool is_understood(const Use& of_kernel) {
    const kernels::KernelCode* code = stage.providers().kernels().code_of(of_kernel.operand.actor->launch->kernel);
    return code != nullptr && !code->use_of(of_kernel.operand.argument.offset).escapes;
  }

  void report_race(const Use& use, bool device_writes, const HostAccess& access, const Site& host) {
    const model::Work& work = *use.operand.actor;
    const Object* block = model.objects().get(use.block);
    if (block == nullptr) return;
    const size_t new_id = reporter.observations().size();
    const uint64_t variant = model::combine(host.stack, static_cast<uint64_t>(access.kind));
    const ObservationId id = reporter.report(info, work.site, variant, [&](Observation& observation) {
      Actor actor;
      actor.form = work.node ? Actor::Form::kCopyNode : Actor::Form::kCall;
      actor.name = work.site.function->name;
      const bool may_have_been_told = std::ranges::any_of(uses_, [&](const Use& other) {
        return other.may_set_flag && other.operand.actor->site.index > work.site.index && is_pending(other);
      });
      observation.claim.severity = may_have_been_told && !device_writes ? Severity::kWarning : info.severity;
      observation.claim.facts = HostRaced{work.launch ? Actor(model, *work.launch) : actor,
                                          work.stream,
                                          device_writes,
                                          access.kind,
                                          Thing(*block),
                                          std::max(access.address, block->handle) - block->handle};
      observation.needs_whole_trace = true;
      if (host) {
        observation.related.push_back(
            {"the host", access.kind == HostAccess::Kind::kRead ? "read it" : "wrote it", host, Role::kOtherSide});
      }
      if (work.node) observation.related.push_back({"the graph's node", "recorded", work.node});
      add_history(observation, model, *block);
    });
    if (id == new_id) awaited_.emplace_back(id, work.epoch);
  }

  // Shows where the program did wait, which is often the call that has to move.
  void add_late_waits() {
    std::erase_if(awaited_, [&](const auto& entry) {
      const auto& [id, epoch] = entry;
      if (!model.ordering().is_complete(epoch)) return false;
      if (const Site& wait = model.ordering().completed_by(epoch.timeline); wait && has_finished(epoch))
        reporter[id].related.push_back({"the wait", "made too late", wait});
      return true;
    });
  }

  std::deque<Use> uses_;                               // oldest first
  std::map<uint32_t, QueuedFunction> host_functions_;  // the latest of each timeline, until it has returned
  std::map<uint32_t, uint64_t> running_;               // the token of each thread's latest host function
  std::set<model::ObjectId> mapped_;
  std::vector<std::pair<ObservationId, model::Epoch>> awaited_;
};

}  // namespace

std::unique_ptr<Rule> make_host_race(const Setting& setting) { return make<HostRace>(setting); }

}  // namespace cuvet::rules
