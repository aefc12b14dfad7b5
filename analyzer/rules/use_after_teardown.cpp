// See docs/rules/use-after-teardown.md.
#include "analyzer/rules/arguments.h"
#include "analyzer/rules/evidence.h"
#include "analyzer/rules/retries.h"
#include "analyzer/rules/streaks.h"

namespace cuvet::rules {
namespace {

struct CalledAfterShutdown {
  std::string function;
  bool is_runtime;
  std::optional<Thing> released;

  [[nodiscard]] Words words() const {
    const std::string_view who = is_runtime ? "the CUDA runtime" : "the driver";
    return {released ? fmt::format("{} is released after {} has shut down at exit", released->with_article(), who)
                     : fmt::format("{} is called after {} has shut down at exit", function, who),
            "do this before main returns; a static object that was made before the first CUDA call is destroyed after "
            "CUDA's own exit handlers"};
  }
};

struct UsedAfterItsContext {
  enum class Use : uint8_t { kMemory, kRelease, kStream, kHandle };

  Actor actor;
  Use use;
  decode::Access access;
  Thing dead;
  model::Name context;

  [[nodiscard]] Words words() const {
    const std::string_view verb = use == Use::kMemory    ? verb_of(access)
                                  : use == Use::kRelease ? "releases"
                                  : use == Use::kStream  ? "runs on"
                                                         : "uses";
    return {fmt::format("{} {} {} whose context was destroyed", actor.text(), verb, dead.with_article()),
            fmt::format("{} {} before {} ends", use == Use::kRelease ? "release" : "finish with", dead.label(),
                        short_name(context))};
  }
};

struct UsedDeadContext {
  Actor actor;
  Thing context;
  bool is_current;

  [[nodiscard]] Words words() const {
    return {fmt::format("{} {} a context that was destroyed", actor.text(), is_current ? "runs in" : "is given"),
            fmt::format("finish with {} before it ends, or make a live context current first", context.label())};
  }
};

class UseAfterTeardown : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override { return retries_.interests(); }

  void inspect(const Step& step) override {
    retries_.follow(step);
    const trace::Call& call = *step.call;
    if (call.function->call_class == trace::CallClass::kProbe || call.function->call_class == trace::CallClass::kLookUp)
      return;
    if (step.failed_with(CUDA_ERROR_DEINITIALIZED) || call.function->library == trace::Library::kRuntime)
      return report_late(step);

    const bool releases_dead = step.target != nullptr && step.target->died_of(Death::Cause::kTeardown) &&
                               !(step.target->is_shared && call.succeeded());
    if (const Object* dead = releases_dead ? step.target : dead_handle(step, true))
      return report_object(step, *dead, nullptr);
    if (report_dead_context(step)) return;
    for (const MemoryUse& use : step.memory) {
      if (uses_dead_block(step, use) && use.block->died_of(Death::Cause::kTeardown))
        report_object(step, *use.block, &use);
    }
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    // With no line of the user's, this is a library's own clean-up, which may well expect the failure.
    const Caller& caller = circumstances.caller_of(observation.site);
    if (caller.party != Party::kUser && !caller.line_party) observation.at_most(Severity::kWarning);
  }

 private:
  void report_late(const Step& step) {
    report(step, 0, [&](Observation& observation) {
      observation.may_be_housekeeping = may_be_housekeeping(model, step);
      if (step.target != nullptr) add_history(observation, model, *step.target);
      return CalledAfterShutdown{step.call->function->name, step.call->function->library == trace::Library::kRuntime,
                                 step.target != nullptr ? std::optional(Thing(*step.target)) : std::nullopt};
    });
  }

  void report_object(const Step& step, const Object& dead, const MemoryUse* use) {
    const ObservationId id =
        report(step, use != nullptr ? argument_variant(model, stage, step, *use) : 0, [&](Observation& observation) {
          observation.was_accepted = step.call->succeeded() && (use == nullptr || use->range != nullptr);
          observation.may_be_housekeeping = may_be_housekeeping(model, step);
          observation.needs_whole_trace = step.call->succeeded();
          if (use != nullptr) add_argument(observation, model, step, *use);
          add_history(observation, model, dead);
          using Use = UsedAfterItsContext::Use;
          const Use how = use != nullptr         ? Use::kMemory
                          : &dead == step.target ? Use::kRelease
                          : &dead == step.stream ? Use::kStream
                                                 : Use::kHandle;
          return UsedAfterItsContext{Actor(model, step), how, use != nullptr ? access_of(*use) : decode::Access::kNone,
                                     Thing(dead), dead.death->with};
        });
    note_latest(reporter[id], step);
    reporter.blame(dead.id, {id, Tie::kSameBug});
  }

  // Making a dead context current is legal, and a primary one comes back with the next retain. Only a refusal counts.
  bool report_dead_context(const Step& step) {
    if (!is_rejected(step) || step.as<decode::Destroy>() != nullptr) return false;
    const bool blames_current =
        !step.failed_with(CUDA_ERROR_INVALID_VALUE) && !step.failed_with(CUDA_ERROR_INVALID_HANDLE);
    const Object* dead =
        blames_current && step.current != nullptr && !step.current->is_alive() ? step.current : nullptr;
    for (const Object* handle : step.handles) {
      if (handle->kind() == Kind::kContext && !handle->is_alive()) dead = handle;
    }
    if (dead == nullptr || step.as<decode::PrimaryContext>() != nullptr) return false;
    if (dead == step.current && streaks_.absorb(step)) return true;
    const ObservationId id = report(step, 2, [&](Observation& observation) {
      add_history(observation, model, *dead);
      if (dead == step.current) add_context_setter(observation, model, step);
      return UsedDeadContext{Actor(model, step), Thing(*dead), dead == step.current};
    });
    if (dead == step.current) streaks_.begin(step, id);
    // The runtime finds out in this way that it has to retain the primary context again.
    if (dead->is_primary) retries_.expect(step, id, false);
    return true;
  }

  Retries retries_{reporter};
  Streaks streaks_{model, reporter};
};

}  // namespace

std::unique_ptr<Rule> make_use_after_teardown(const Setting& setting) { return make<UseAfterTeardown>(setting); }

}  // namespace cuvet::rules
