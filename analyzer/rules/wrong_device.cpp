// See docs/rules/wrong-device.md.
#include "analyzer/rules/arguments.h"
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

struct UsedForeignMemory {
  Actor actor;
  decode::Access access;
  int device;
  MemoryKind memory;
  int owner;  // the memory's device; none if it is the host's, or was imported

  [[nodiscard]] Words words() const {
    if (owner == device || owner == model::kNoDevice) {
      return {.message = fmt::format("{} {} {} that device {} has no access to", actor.text(), verb_of(access),
                                     memory == MemoryKind::kMapping ? "a mapping" : "memory from a host pool", device),
              .help = how_to_grant(),
              .names_devices = true};
    }
    return {.message = fmt::format("{} runs on device {} but {} memory of device {}", actor.text(), device,
                                   verb_of(access), owner),
            .help = fmt::format("make device {} current before the stream is created and the work is submitted, or {}",
                                owner, how_to_grant()),
            .names_devices = true};
  }

  [[nodiscard]] std::string how_to_grant() const {
    switch (memory) {
      case MemoryKind::kPool: return fmt::format("give device {} access to the pool with cuMemPoolSetAccess", device);
      case MemoryKind::kMapping: return fmt::format("give device {} access with cuMemSetAccess", device);
      case MemoryKind::kGraph:
        return fmt::format(
            "give device {} access to the pool before the capture, or in the allocation node's access descriptors",
            device);
      default: return fmt::format("enable peer access from device {} with cuCtxEnablePeerAccess", device);
    }
  }
};

struct UsedForeignHandle {
  std::optional<Actor> kernel;  // else it is an event
  int owner;
  Thing place;
  int device;

  [[nodiscard]] Words words() const {
    const std::string what = kernel ? fmt::format("{}, loaded on device {},", kernel->text(), owner)
                                    : fmt::format("an event of device {}", owner);
    return {.message = fmt::format("{} is used with {} of device {}", what, place.with_article(), device),
            .help = kernel ? "load the module once for each device, or use cuLibraryLoadData, whose kernels run on any"
                           : "create the event while the stream's device is current",
            .names_devices = true};
  }
};

class WrongDevice : public Rule {
 public:
  using Rule::Rule;

  void inspect(const Step& step) override {
    if (const auto misplaced = misplaced_object(step);
        misplaced && misplaced->object->device != misplaced->place->device) {
      if (!is_explained(step)) report_handle(step, *misplaced);
      return;
    }
    if (step.context == nullptr) return;
    for (const MemoryUse& use : step.memory) {
      if (use.block == nullptr || !use.block->is_alive() || model.can_access(*step.context, *use.block)) continue;
      // The driver routes copies and memsets between devices by itself, so only its refusal counts against them.
      if (use.range == nullptr || (is_rejected(step) && !is_explained(step))) report_memory(step, use);
    }
  }

 private:
  void report_memory(const Step& step, const MemoryUse& use) {
    const ObservationId id = report(step, argument_variant(model, stage, step, use), [&](Observation& observation) {
      const Object& block = *use.block;
      observation.needs_whole_trace = step.call->succeeded();
      add_argument(observation, model, step, use);
      add_history(observation, model, block);
      add_place(observation, step);
      return UsedForeignMemory{Actor(model, step), access_of(use), step.device(), block.memory, block.device};
    });
    note_latest(reporter[id], step);
  }

  void report_handle(const Step& step, const Misplaced& misplaced) {
    report(step, 0, [&](Observation& observation) {
      const Object& object = *misplaced.object;
      add_history(observation, model, object);
      if (misplaced.place != step.stream) add_history(observation, model, *misplaced.place);
      add_place(observation, step);
      return UsedForeignHandle{object.kind() == Kind::kFunction ? std::optional(Actor(model, step)) : std::nullopt,
                               object.device, Thing(*misplaced.place), misplaced.place->device};
    });
  }

  void add_place(Observation& observation, const Step& step) const {
    if (step.stream != nullptr) add_history(observation, model, *step.stream);
    add_context_setter(observation, model, step);
  }
};

}  // namespace

std::unique_ptr<Rule> make_wrong_device(const Setting& setting) { return make<WrongDevice>(setting); }

}  // namespace cuvet::rules
