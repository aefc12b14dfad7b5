// See docs/rules/wrong-device.md.
#include <algorithm>
#include <set>
#include <utility>

#include "analyzer/rules/arguments.h"
#include "analyzer/rules/evidence.h"

namespace cuvet::rules {
namespace {

// How the code at the finding's line would choose a device.
enum class Chooser : uint8_t { kDriver, kRuntime, kPyTorch, kPyTorchExtension };

// "device 3", "devices 0, 1 and 2"
std::string device_list_text(const std::set<int>& devices) {
  std::string text = devices.size() == 1 ? "device " : "devices ";
  for (const int device : devices)
    text += fmt::format("{}{}", device == *devices.begin() ? "" : device == *devices.rbegin() ? " and " : ", ", device);
  return text;
}

struct UsedForeignMemory {
  struct Calls {
    uint64_t count = 0;
    uint64_t last = UINT64_MAX;
  };

  Actor actor;
  decode::Access access;
  int device;
  MemoryKind memory;
  int owner;  // the memory's device; none if it is the host's, or was imported
  Site allocated;
  Site only_context_setter;  // set if the work went to device 0 by the only context that its thread ever set
  uint32_t thread;

  Chooser chooser = Chooser::kDriver;
  bool was_never_chosen = false;
  // By the work's device and the memory's, and then by call stack, since several arguments may count the same calls.
  std::map<std::pair<int, int>, std::map<uint64_t, Calls>> pairs;

  void merge(const UsedForeignMemory& other) {
    for (const auto& [pair, stacks] : other.pairs) {
      for (const auto& [stack, calls] : stacks)
        pairs[pair][stack].count = std::max(pairs[pair][stack].count, calls.count);
    }
  }

  [[nodiscard]] Words words() const {
    if (owner == device || owner == model::kNoDevice) {
      return {.message = fmt::format("{} {} {} that device {} has no access to", actor.text(), verb_of(access),
                                     memory == MemoryKind::kMapping ? "a mapping" : "memory from a host pool", device),
              .help = how_to_grant(),
              .names_devices = true};
    }
    Words words{.names_devices = true};
    std::set<int> devices;
    std::set<int> owners;
    for (const auto& [pair, stacks] : pairs) {
      uint64_t count = 0;
      for (const auto& [stack, calls] : stacks) count += calls.count;
      devices.insert(pair.first);
      owners.insert(pair.second);
      if (pairs.size() == 1) break;
      words.details.push_back(
          fmt::format("{} on device {} with memory of device {}", counted(count, "time"), pair.first, pair.second));
    }
    if (was_never_chosen) {
      words.details.push_back(fmt::format(
          "thread T{} never chose a device, so the runtime gave it device 0; each thread must choose its own", thread));
    }
    words.message = fmt::format("{} runs on {} but {} memory of {}", actor.text(), device_list_text(devices),
                                verb_of(access), device_list_text(owners));
    words.help = fmt::format("run the work on the device that owns the data: {}", how_to_choose(owners));
    // PyTorch manages peer access by itself.
    if (chooser == Chooser::kDriver || chooser == Chooser::kRuntime) words.help += "; or " + how_to_grant();
    return words;
  }

  [[nodiscard]] std::string how_to_choose(const std::set<int>& owners) const {
    switch (chooser) {
      case Chooser::kPyTorch: return "put the call in `with torch.cuda.device(tensor.device):`";
      case Chooser::kPyTorchExtension:
        return "in the extension, declare `const c10::cuda::CUDAGuard guard(tensor.device());` before getting the "
               "stream, or else put the call in `with torch.cuda.device(tensor.device):`";
      case Chooser::kRuntime:
        return fmt::format("call cudaSetDevice{} on this thread before creating the stream and submitting the work",
                           owners.size() == 1 ? fmt::format("({})", owner) : "");
      case Chooser::kDriver: break;
    }
    return "make its context current with cuCtxSetCurrent before creating the stream and submitting the work";
  }

  [[nodiscard]] std::string how_to_grant() const {
    switch (memory) {
      case MemoryKind::kPool: return fmt::format("give device {} access to the pool with cuMemPoolSetAccess", device);
      case MemoryKind::kMapping: return fmt::format("give device {} access with cuMemSetAccess", device);
      case MemoryKind::kGraph:
        return fmt::format(
            "give device {} access to the pool before the capture, or in the allocation node's access descriptors",
            device);
      default:
        return fmt::format("enable peer access from device {} with {}", device,
                           chooser == Chooser::kDriver ? "cuCtxEnablePeerAccess" : "cudaDeviceEnablePeerAccess");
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
    const char* const advice =
        kernel ? "load the module once for each device, or use cuLibraryLoadData, whose kernels run on any"
        : place.name.kind == Kind::kEvent ? "measure time only between events of one device"
                                          : "create the event while the stream's device is current";
    return {.message = fmt::format("{} is used with {} of device {}", what, place.with_article(), device),
            .help = advice,
            .names_devices = true};
  }
};

class WrongDevice : public Rule {
 public:
  using Rule::Rule;

  [[nodiscard]] Operations interests() const override {
    return only<decode::Launch, decode::Transfer, decode::SetContext>();
  }

  void inspect(const Step& step) override {
    if (step.as<decode::SetContext>() != nullptr) ++context_changes_[step.site.thread];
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

  void grade(Observation& observation, Circumstances& circumstances) override {
    if (!observation.claim.facts.is<UsedForeignMemory>()) return;
    auto& facts = observation.claim.facts.as<UsedForeignMemory>();
    const Caller& caller = circumstances.caller_of(observation.site);
    if (facts.allocated && circumstances.caller_of(facts.allocated).owner == "PyTorch") {
      facts.chooser = caller.is_through_runtime && caller.is_users() ? Chooser::kPyTorchExtension : Chooser::kPyTorch;
    } else if (caller.is_through_runtime) {
      facts.chooser = Chooser::kRuntime;
    }
    if (facts.only_context_setter) {
      const Caller& setter = circumstances.caller_of(facts.only_context_setter);
      facts.was_never_chosen =
          setter.is_through_runtime && setter.called_as.starts_with("cuda") && setter.called_as != "cudaSetDevice";
    }
    // Sites point into the trace, which the facts outlive.
    facts.allocated = facts.only_context_setter = {};
  }

 private:
  // A stream that another thread created decides the device by itself.
  Site only_context_setter(const Step& step) {
    const uint32_t thread = step.site.thread;
    const bool follows_thread =
        step.stream == nullptr || step.stream->is_default_stream || step.stream->created.thread == thread;
    return follows_thread && step.device() == 0 && context_changes_[thread] == 1 ? model.context_set_by(thread)
                                                                                 : Site{};
  }

  void report_memory(const Step& step, const MemoryUse& use) {
    const uint64_t variant =
        model::combine(model::combine(0, use.block->device), argument_variant(model, stage, step, use));
    const ObservationId id = report(step, variant, [&](Observation& observation) {
      const Object& block = *use.block;
      observation.needs_whole_trace = step.call->succeeded();
      add_argument(observation, model, step, use);
      add_history(observation, model, block);
      add_place(observation, step);
      return UsedForeignMemory{
          Actor(model, step),        access_of(use),  step.device(), block.memory, block.device, block.created,
          only_context_setter(step), step.site.thread};
    });
    if (const int owner = use.block->device; owner != step.device() && owner != model::kNoDevice) {
      auto& pairs = reporter[id].claim.facts.as<UsedForeignMemory>().pairs;
      auto& calls = pairs[{step.device(), owner}][model::combine(process_, step.site.stack)];
      if (std::exchange(calls.last, step.site.index) != step.site.index) ++calls.count;
    }
    note_latest(reporter[id], step);
  }

  void report_handle(const Step& step, const Misplaced& misplaced) {
    report(step, misplaced.object->device, [&](Observation& observation) {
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

  uint64_t process_ = model.definitions().number_property("nonce");
  std::map<uint32_t, uint64_t> context_changes_;  // by thread
};

}  // namespace

std::unique_ptr<Rule> make_wrong_device(const Setting& setting) { return make<WrongDevice>(setting); }

}  // namespace cuvet::rules
