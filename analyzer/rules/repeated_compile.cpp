// See docs/rules/repeated-compile.md.
#include <utility>

#include "analyzer/model/combine.h"
#include "analyzer/rules/waste.h"

namespace cuvet::rules {
namespace {

using model::combine;
using trace::CallClass;
using trace::Encoding;

constexpr uint64_t kLeastRepeats = 4;

// Equal texts and images have equal ids in a trace. Nothing if an image was not identified, or if it is read from a
// file, which may have been written anew.
std::optional<uint64_t> with_inputs(uint64_t hash, const trace::Call& call) {
  if (call.has(trace::Role::kPath)) return std::nullopt;
  const trace::Function& function = *call.function;
  for (int index = 0; std::cmp_less(index, function.fields.size()); ++index) {
    const trace::Field& field = function.fields[static_cast<size_t>(index)];
    if (field.is_output || index == function.field_of(trace::Role::kTarget) ||
        index == function.field_of(trace::Role::kName))
      continue;
    const trace::Value value = call.value(index);
    if (field.encoding == Encoding::kImage && value.number == 0) return std::nullopt;
    hash = combine(hash, value.number + 1);
    for (const uint8_t byte : call.bytes(value)) hash = combine(hash, byte);
  }
  return hash;
}

enum class BuildStage : uint8_t { kCompile, kLink, kLoad };

std::string_view done_in(BuildStage stage) {
  return stage == BuildStage::kCompile ? "compiled" : stage == BuildStage::kLink ? "linked" : "loaded";
}

struct BuiltAgain {
  BuildStage stage;

  [[nodiscard]] Words words() const {
    if (stage == BuildStage::kLoad) {
      return {"the same code is loaded again and again",
              "load it once, and keep the module or library while its kernels are needed"};
    }
    return {fmt::format("the same code is {} again and again with the same options", done_in(stage)),
            "keep the loaded module in a cache whose key is the source and the options"};
  }
};

class RepeatedCompile : public SlowPatternRule {
 public:
  using SlowPatternRule::SlowPatternRule;

  [[nodiscard]] Operations interests() const override { return only<decode::Create, decode::Destroy, decode::Other>(); }

  void inspect(const Step& step) override {
    const trace::Function& function = *step.call->function;
    if (const auto* create = step.as<decode::Create>()) {
      if (!step.call->succeeded() || create->is_borrowed) return;
      const Kind kind = create->handle.kind;
      if (kind == Kind::kModule || kind == Kind::kLibrary) return inspect_load(step, kind);
      if (kind == Kind::kProgram || kind == Kind::kLinkState || kind == Kind::kJitLink)
        builds_[create->handle.value] = {with_inputs(static_cast<uint64_t>(kind), *step.call)};
    } else if (const auto* destroy = step.as<decode::Destroy>()) {
      builds_.erase(destroy->handle.value);
    } else if (function.call_class == CallClass::kCompile) {
      inspect_compile(step);
    } else if (function.library == trace::Library::kNvrtc && function.name == "nvrtcAddNameExpression") {
      // It chooses which templates are instantiated.
      const auto build = builds_.find(step.call->value(function.field_named("prog")).number);
      if (build != builds_.end() && build->second.inputs) {
        build->second.inputs =
            combine(*build->second.inputs, step.call->value(function.field_named("name_expression")).number);
      }
    }
  }

  void finish() override {
    for (auto& [stack, repeater] : repeaters_) {
      if (repeater.waste.count() < kLeastRepeats) continue;
      Observation observation = wasted(repeater.waste, BuiltAgain{repeater.stage});
      observation.related.push_back({"the code", fmt::format("first {}", done_in(repeater.stage)), repeater.original});
      if (const Site& follower = repeater.follower) {
        const bool links = follower.function->call_class == CallClass::kCompile;
        observation.related.push_back({"the code", links ? "linked again" : "loaded again", follower});
      }
      observation.may_be_housekeeping = repeater.stage == BuildStage::kLoad;
      reporter.add(std::move(observation));
    }
  }

 private:
  // An NVRTC program or a link that is being put together.
  struct Build {
    std::optional<uint64_t> inputs;
    uint64_t nanoseconds = 0;
  };

  struct Repeater {
    Waste waste;
    BuildStage stage = BuildStage::kLoad;
    Site original;
    Site follower;  // links or loads the result, and is part of the same waste
  };

  // The latest repeat of a thread, if nothing new was built or loaded since.
  struct Latest {
    Repeater* repeater = nullptr;
    BuildStage stage = BuildStage::kLoad;
  };

  void inspect_compile(const Step& step) {
    const auto found = builds_.find(step.call->number(trace::Role::kTarget));
    if (found == builds_.end()) return;
    Build& build = found->second;
    build.inputs = build.inputs && step.call->succeeded() ? with_inputs(*build.inputs, *step.call) : std::nullopt;
    build.nanoseconds += duration_of(*step.call);
    const bool is_compile = step.call->function->library == trace::Library::kNvrtc;
    if (!is_compile && !step.call->function->name.ends_with("Complete")) return;
    note(step, is_compile ? BuildStage::kCompile : BuildStage::kLink, build.inputs, build.nanoseconds);
    builds_.erase(found);
  }

  void inspect_load(const Step& step, Kind kind) {
    // Each context needs a module of its own, while a library serves them all.
    const bool is_shared = kind == Kind::kLibrary || step.context == nullptr;
    const uint64_t place = is_shared ? 0 : static_cast<uint64_t>(step.context->id);
    note(step, BuildStage::kLoad, with_inputs(combine(static_cast<uint64_t>(kind), place), *step.call),
         duration_of(*step.call));
  }

  void note(const Step& step, BuildStage reached, std::optional<uint64_t> inputs, uint64_t time) {
    const Latest before = std::exchange(latest_[step.site.thread], {});
    if (!inputs) return;
    const auto [original, is_new] = originals_.try_emplace(*inputs, step.site);
    if (is_new) return;
    const bool follows = before.repeater != nullptr && before.stage < reached;
    Repeater& repeater = follows ? *before.repeater : repeaters_[step.site.stack];
    if (!repeater.original) {
      repeater.original = original->second;
      repeater.stage = reached;
    }
    if (follows && !repeater.follower) repeater.follower = step.site;
    repeater.waste.add(step.site, step.device(), follows ? 0 : 1, time, {step.call->enter, step.call->exit});
    repeater.waste.add_saving(time);
    latest_[step.site.thread] = {&repeater, reached};
  }

  std::unordered_map<uint64_t, Build> builds_;
  std::unordered_map<uint64_t, Site> originals_;
  std::map<uint32_t, Repeater> repeaters_;
  PerThread<Latest> latest_;
};

}  // namespace

std::unique_ptr<Rule> make_repeated_compile(const Setting& setting) { return make<RepeatedCompile>(setting); }

}  // namespace cuvet::rules
