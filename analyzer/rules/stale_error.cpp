// See docs/rules/stale-error.md.
#include <unordered_map>

#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

struct LeftError {
  std::string call;
  std::string result;
  Actor launch;
  std::string check;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} left {} behind, and {} returned it after the good launch of {}", call, result, check,
                        launch.text()),
            "call cudaGetLastError() where this failure is handled, which clears it"};
  }
};

class StaleError : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return left_.empty() ? Operations() : kAllOperations; }

  void inspect(const Step& step) override {
    if (step.call->function->library == trace::Library::kRuntimeByCupti) return follow_runtime(step);
    const auto left = left_.empty() || step.node ? left_.end() : left_.find(step.site.thread);
    if (left == left_.end() || !step.call->succeeded()) return;
    if (step.as<decode::Launch>() != nullptr) {
      left->second.launch = step.site;
      left->second.kernel = Actor(model, step);
    } else if (step.as<decode::Transfer>() != nullptr || step.as<decode::Allocate>() != nullptr ||
               step.as<decode::Free>() != nullptr) {
      // The program has moved on, so it may ask for the last error just to clear it.
      left->second.launch = {};
    }
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    // NVIDIA's libraries also ask just in order to clear the error.
    const Party checker = circumstances.caller_of(observation.related.back().site).party;
    if (checker == Party::kNvidia) observation.dismiss();
  }

 private:
  // The runtime keeps one last error for each thread.
  struct Left {
    Site failure;
    Site launch;  // the latest good one since
    Actor kernel;
  };

  void follow_runtime(const Step& step) {
    const std::string& name = step.call->function->name;
    const bool clears = name == "cudaGetLastError";
    if (!clears && name != "cudaPeekAtLastError") {
      // A launch with <<<...>>> has no result of its own, so its error is meant to be fetched later.
      const bool was_handled = !name.starts_with("cudaLaunch") && !is_sticky(step.call->result);
      if (was_handled) left_[step.site.thread] = {step.site};
      if (!was_handled) left_.erase(step.site.thread);
      return;
    }
    const auto left = left_.find(step.site.thread);
    if (left == left_.end()) return;
    const bool is_stale = left->second.launch && left->second.failure.result == step.call->result;
    if (is_stale) report_stale(step, left->second);
    if (is_stale || clears) left_.erase(left);
  }

  void report_stale(const Step& check, const Left& left) {
    reporter.report(info, left.failure, 0, [&](Observation& observation) {
      observation.claim.severity = info.severity;
      observation.claim.subject = result_text(left.failure);
      observation.claim.facts =
          LeftError{left.failure.function->name, result_text(left.failure), left.kernel, check.call->function->name};
      observation.related.push_back({left.kernel.text(), "launched without fault", left.launch});
      observation.related.push_back({"the old error", "returned", check.site, Role::kSymptom});
    });
  }

  std::unordered_map<uint32_t, Left> left_;  // by thread
};

}  // namespace

std::unique_ptr<Rule> make_stale_error(const Setting& setting) { return make<StaleError>(setting); }

}  // namespace cuvet::rules
