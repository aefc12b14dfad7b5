// See docs/rules/device-fault.md.
#include <algorithm>
#include <functional>
#include <unordered_set>
#include <utility>

#include "analyzer/rules/assertion.h"
#include "analyzer/rules/evidence.h"
#include "analyzer/text/strings.h"
#include "trace/names.h"

namespace cuvet::rules {
namespace {

using WorkPointer = std::shared_ptr<const model::Work>;

constexpr size_t kMaxSuspects = 8192;
constexpr size_t kShownSuspects = 5;
constexpr size_t kMaxFunctionBytes = 120;

bool is_about_an_address(uint32_t result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_MISALIGNED_ADDRESS ||
         result == CUDA_ERROR_INVALID_ADDRESS_SPACE;
}

uint64_t identity_of(const model::Work& work) { return uint64_t{work.site.stack} << 32 | work.launch->kernel; }

struct Faulted {
  uint32_t result;
  size_t suspects;
  Actor likeliest;
  bool were_launches_waited_for;
  std::optional<Assertion> assertion;
  bool is_kernel_known = false;  // all suspects run the same kernel
  uint64_t failed_calls = 0;

  [[nodiscard]] std::string error() const { return trace::result_name(trace::Library::kDriver, result); }

  [[nodiscard]] Words assertion_words() const {
    Words words{"a device assertion failed",
                "the assertion guards the kernel's input: check the values that this call gives it, such as indices"};
    if (suspects != 0)
      words.message += fmt::format("{} in {}", is_kernel_known ? "" : ", most likely", likeliest.text());
    if (assertion) {
      words.message += fmt::format(": `{}`", assertion->condition);
      words.details.push_back(fmt::format("at {} in {}; first seen in {}", assertion->place,
                                          text::first_bytes(assertion->function, kMaxFunctionBytes),
                                          assertion->thread));
    }
    if (suspects > 1) {
      words.details.push_back(
          fmt::format("{} since the last good wait can have failed it", counted(suspects, "launch")));
      if (!were_launches_waited_for) words.help += "; run again with --sync-launches to name the one launch";
    }
    add_stickiness(words);
    return words;
  }

  [[nodiscard]] Words words() const {
    if (result == CUDA_ERROR_ASSERT) return assertion_words();
    Words words{fmt::format("{} faulted with {}", likeliest.text(), error()),
                "run it under compute-sanitizer to find the line in the kernel"};
    if (suspects == 0) {
      words = {fmt::format("the device faulted with {}, and no recorded launch was running", error()),
               "look for a copy to a bad address, work of another process or library on this GPU, or a hardware fault "
               "in dmesg"};
    } else if (suspects > 1) {
      words.message =
          fmt::format("the device faulted with {}; of {} launches since the last good wait, {} is the likeliest cause",
                      error(), suspects, likeliest.text());
      if (!were_launches_waited_for) words.help = "run again with --sync-launches to name the one kernel";
    }
    add_stickiness(words);
    return words;
  }

  void add_to_cause(Words& cause) const {
    cause.details.push_back(fmt::format("the device then faulted with {}", error()));
    add_stickiness(cause);
  }

  void add_stickiness(Words& words) const {
    if (failed_calls > 1)
      words.details.push_back(fmt::format("the error is sticky: {} returned it", counted(failed_calls, "call")));
  }
};

class DeviceFault : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return pending_ ? kAllOperations : only<decode::Launch>(); }

  void inspect(const Step& step) override {
    const trace::Call& call = *step.call;
    const bool is_launch = step.as<decode::Launch>() != nullptr && step.queue != nullptr;
    // With --sync-launches every launch is waited for at once; a graph's nodes come after its own step.
    if (pending_ && pending_->site.index != step.site.index) report_fault(*std::exchange(pending_, std::nullopt));
    if (is_launch) add_suspect(step);
    if (const auto waited = step.node ? std::nullopt : call.remark(trace::RemarkKind::kSyncResult)) {
      if (is_sticky(static_cast<uint32_t>(*waited)) && !fault_)
        pending_ = {step.site, static_cast<uint32_t>(*waited), step.stream_name(), true};
      if (*waited == 0) cleared_through_ = step.site.index;
    }
    if (!call.failed() || call.function->library != trace::Library::kDriver || !is_sticky(call.result)) return;
    if (!fault_) report_fault({step.site, call.result, step.stream_name(), false});
    reporter.explain(step.site, *fault_);
    ++reporter[*fault_].claim.facts.as<Faulted>().failed_calls;
  }

  void finish() override {
    if (pending_) report_fault(*pending_);
  }

 private:
  struct Sighting {
    Site site;
    uint32_t result;
    model::StreamName stream;
    bool is_own_wait;
  };

  [[nodiscard]] bool is_cleared(const model::Work& work) const {
    return work.site.index <= cleared_through_ || model.ordering().is_complete(work.epoch);
  }

  void add_suspect(const Step& step) {
    for (; !suspects_.empty() && (suspects_.size() == kMaxSuspects || is_cleared(*suspects_.front()));
         suspects_.pop_front()) {
      has_run_well_.insert(identity_of(*suspects_.front()));
    }
    suspects_.push_back(step.work());
  }

  // Likeliest first: on the stream that was waited for, never seen to finish before, and latest.
  std::vector<WorkPointer> ranked_suspects(const Sighting& sighting) {
    std::vector<WorkPointer> ranked;
    for (const WorkPointer& work : suspects_) {
      if (is_cleared(*work)) has_run_well_.insert(identity_of(*work));
      if (!is_cleared(*work)) ranked.push_back(work);
    }
    std::ranges::reverse(ranked);
    std::ranges::stable_sort(ranked, {}, [&](const WorkPointer& work) {
      return std::pair(has_run_well_.contains(identity_of(*work)), work->stream != sighting.stream);
    });
    return ranked;
  }

  // Drops the suspects that do not fit, unless that is all of them.
  template <class Fits>
  static void narrow(std::vector<WorkPointer>& ranked, Fits fits) {
    const auto is_fitting = [&](const WorkPointer& work) { return fits(work->launch->kernel); };
    if (std::ranges::any_of(ranked, is_fitting)) std::erase_if(ranked, std::not_fn(is_fitting));
  }

  void report_fault(const Sighting& sighting) {
    std::vector<WorkPointer> ranked = ranked_suspects(sighting);
    const std::optional<Assertion> assertion = Assertion::parse(model.definitions().property("device_assertion"));
    if (assertion && sighting.result == CUDA_ERROR_ASSERT)
      narrow(ranked, [&](uint32_t kernel) { return assertion->names_kernel(model.definitions().kernel_name(kernel)); });
    if (sighting.result == CUDA_ERROR_ASSERT) {
      narrow(ranked, [&](uint32_t kernel) {
        const kernels::KernelCode* code = stage.providers().kernels().code_of(kernel);
        return code == nullptr || code->can_trap();
      });
    }
    Faulted facts{sighting.result, ranked.size(), ranked.empty() ? Actor() : Actor(model, *ranked.front()->launch),
                  sighting.is_own_wait, assertion};
    facts.is_kernel_known = std::ranges::all_of(
        ranked, [&](const WorkPointer& work) { return work->launch->kernel == ranked.front()->launch->kernel; });
    Observation fault = observed(ranked.empty() ? sighting.site : ranked.front()->site, facts);
    fault.claim.subject = facts.error();
    for (size_t i = 0; i < ranked.size() && i < kShownSuspects; ++i) {
      const model::Work& work = *ranked[i];
      const std::string about =
          fmt::format("suspect {}, {} on {}", i + 1, Actor(model, *work.launch).text(), stream_text(work.stream));
      if (work.node) fault.related.push_back({about, "recorded in a graph", work.node, Role::kSuspect});
      fault.related.push_back({about, "launched", work.site, Role::kSuspect});
    }
    if (!sighting.is_own_wait)
      fault.related.push_back({"the fault", facts.error() + " first returned", sighting.site, Role::kSymptom});
    for (ObservationId id = 0; id < reporter.observations().size() && is_about_an_address(sighting.result); ++id) {
      std::optional<BadArgument>& argument = reporter[id].bad_argument;
      const auto is_it = [&](const WorkPointer& work) { return work->epoch == argument->latest; };
      if (!argument || std::ranges::none_of(ranked, is_it)) continue;
      argument->fault_follows = true;
      fault.causes.push_back(id);
    }
    fault_ = reporter.add(std::move(fault));
  }

  std::deque<WorkPointer> suspects_;
  std::unordered_set<uint64_t> has_run_well_;
  uint64_t cleared_through_ = 0;
  std::optional<Sighting> pending_;
  std::optional<ObservationId> fault_;
};

}  // namespace

std::unique_ptr<Rule> make_device_fault(const Setting& setting) { return make<DeviceFault>(setting); }

}  // namespace cuvet::rules
