// See docs/rules/double-destroy.md.
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

struct DestroyedTwice {
  Thing object;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} is destroyed twice", object.with_article()),
            fmt::format("give {} one owner; copying an object that destroys it in its destructor is the usual cause",
                        object.label())};
  }
};

struct ReleasedTooOften {
  int device;

  [[nodiscard]] Words words() const {
    return {
        .message = fmt::format("the primary context of device {} is released more often than it was retained", device),
        .help = "pair each cuDevicePrimaryCtxRelease with one cuDevicePrimaryCtxRetain",
        .names_devices = true};
  }
};

class DoubleDestroy : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return only<decode::PrimaryContext>(); }

  void inspect(const Step& step) override {
    if (is_explained(step)) return;
    if (const auto* primary = step.as<decode::PrimaryContext>()) return inspect_release(step, *primary);
    if (step.as<decode::Destroy>() == nullptr || step.target == nullptr || step.target->is_alive()) return;
    if (step.target->is_shared && step.call->succeeded()) return;
    report(step, 0, [&](Observation& observation) {
      observation.was_accepted = observation.needs_whole_trace = step.call->succeeded();
      observation.may_be_housekeeping = may_be_housekeeping(model, step);
      add_history(observation, model, *step.target);
      return DestroyedTwice{Thing(*step.target)};
    });
  }

 private:
  void inspect_release(const Step& step, const decode::PrimaryContext& primary) {
    if (primary.change != decode::PrimaryContext::Change::kRelease) return;
    if (step.call->succeeded()) last_release_[primary.device] = step.site;
    if (!step.failed_with(CUDA_ERROR_INVALID_CONTEXT) || !last_release_.contains(primary.device)) return;
    report(step, 0, [&](Observation& observation) {
      observation.may_be_housekeeping = true;
      observation.related.push_back({"the primary context", "last released", last_release_.at(primary.device)});
      return ReleasedTooOften{primary.device};
    });
  }

  std::map<int, Site> last_release_;
};

}  // namespace

std::unique_ptr<Rule> make_double_destroy(const Setting& setting) { return make<DoubleDestroy>(setting); }

}  // namespace cuvet::rules
