// See docs/rules/use-after-fork.md.
#include <algorithm>

#include "analyzer/rules/evidence.h"
#include "analyzer/rules/streaks.h"

namespace cuvet::rules {
namespace {

struct UsedAfterFork {
  bool is_question;  // the call changes nothing, and programs make it to learn whether CUDA works

  [[nodiscard]] static Words words() {
    return {"a forked child uses CUDA, which its parent had already initialised",
            R"(fork before the first CUDA call, or start the child with exec (in Python, the "spawn" or "forkserver" )"
            "start method)"};
  }
};

// In a forked child the runtime gives up after one question to the driver, whatever it was asked to do.
bool only_asks(const Caller& caller) {
  constexpr std::array<std::string_view, 7> kQuestions = {
      "cudaGetDeviceCount", "cudaDriverGetVersion", "cudaGetDeviceProperties", "cudaDeviceGet",
      "cudaGetLastError",   "cudaPeekAtLastError",  "cudaPointerGetAttributes"};
  const std::string& entry = caller.called_as;
  if (!caller.is_through_runtime ||
      std::ranges::any_of(kQuestions, [&](std::string_view question) { return entry.starts_with(question); }))
    return true;
  return caller.party == Party::kUser && (entry == "cudaGetDevice" || entry.empty());
}

class UseAfterFork : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return {}; }

  void inspect(const Step& step) override {
    if (!is_forked_ || !step.failed_with(CUDA_ERROR_NOT_INITIALIZED) || streaks_.absorb(step)) return;
    const trace::Function& function = *step.call->function;
    const bool is_probe = function.is_getter() || function.call_class == trace::CallClass::kInitialize;
    const ObservationId id = report(step, 0, [&](Observation& observation) {
      observation.may_be_housekeeping = may_be_housekeeping(model, step);
      observation.related.push_back({"the parent", "CUDA initialised", {}, Role::kParentsInit});
      return UsedAfterFork{is_probe};
    });
    const bool may_be_harmless = is_probe || may_be_housekeeping(model, step);
    if (!may_be_harmless) streaks_.begin(step, id);
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    if (observation.claim.facts.as<UsedAfterFork>().is_question && only_asks(circumstances.caller_of(observation.site)))
      observation.dismiss();
  }

 private:
  Streaks streaks_{model, reporter};
  bool is_forked_ = model.definitions().number_property("forked_from") != 0;
};

}  // namespace

std::unique_ptr<Rule> make_use_after_fork(const Setting& setting) { return make<UseAfterFork>(setting); }

}  // namespace cuvet::rules
