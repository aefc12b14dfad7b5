// See docs/rules/leak.md.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "analyzer/rules/evidence.h"
#include "analyzer/rules/library_handles.h"

namespace cuvet::rules {
namespace {

constexpr size_t kMaxNames = 8;
// A library call that was made this often, and left its objects behind each time, is the caller's leak.
constexpr uint64_t kLeastLeakingCalls = 3;

// Objects of one kind that one stack made and nobody released.
struct Leaked {
  enum class Blame : uint8_t { kUser, kLibrary, kCallerOfLibrary };

  Thing first;
  ReleaseCalls release;
  bool ended_with_context = false;
  uint64_t objects = 0;
  uint64_t left_alive = 0;
  uint64_t bytes = 0;
  uint64_t visits = 0;  // how many separate times the stack was reached; a run of calls in a row is one
  std::vector<std::string> names;
  Site first_part;  // of a library's handle: the call that made the first object that is left of its creation

  // Grading adds the rest.
  Blame blame = Blame::kUser;
  std::string library;  // its name, or the function of it that was called
  bool is_through_runtime = false;
  bool is_runtime_static = false;
  bool is_single = false;  // no other was left by the same calls in its process

  void add_name(const std::string& name) {
    if (!name.empty() && names.size() < kMaxNames && std::ranges::find(names, name) == names.end())
      names.push_back(name);
  }

  void merge(const Leaked& other) {
    objects += other.objects;
    left_alive += other.left_alive;
    bytes += other.bytes;
    is_single = is_single && other.is_single;
    for (const std::string& name : other.names) add_name(name);
  }

  [[nodiscard]] Words words() const {
    const std::string size = bytes == 0 ? "" : fmt::format(" ({})", size_text(bytes));
    if (blame == Blame::kCallerOfLibrary) {
      return {fmt::format("each call of {} from this line leaves objects behind{}", library, size),
              fmt::format("destroy what {} creates, or create it once and reuse it", library)};
    }
    Words words{fmt::format("{}{} {} never {}", first.counted(objects), size, objects == 1 ? "is" : "are",
                            first.is_uncountable() ? "freed" : "released"),
                blame == Blame::kUser
                    ? help_for_user()
                    : fmt::format("{} made this for itself; it matters only if it piles up", library)};
    for (size_t i = 0; i < names.size(); ++i) words.message += fmt::format("{}`{}`", i == 0 ? ": " : ", ", names[i]);
    if (is_single) {
      words.advice_if_minor =
          "if what is created only once is meant to last until exit, --leaks repeated makes notes of such leaks";
    }
    return words;
  }

  [[nodiscard]] std::string help_for_user() const {
    std::string help = fmt::format("release it with {}",
                                   is_through_runtime && !release.runtime.empty() ? release.runtime : release.driver);
    if (ended_with_context) return help + " before its context ends";
    if (is_runtime_static)
      help += "; if a static destructor does that, it runs after the CUDA runtime has shut down and is refused unseen";
    return help;
  }

  void add_to_cause(Words& cause) const {
    if (left_alive == 0) return;
    cause.details.push_back(fmt::format("as a result, {} {} never released", counted(left_alive, "object"),
                                        left_alive == 1 ? "was" : "were"));
  }
};

class Leak : public Rule {
 public:
  explicit Leak(const Setting& setting) : Rule(setting), policy_(setting.options.leaks) {}

  void inspect(const Step& step) override {
    handle_parts_.inspect(step);
    if (step.node) return;
    uint32_t& last = last_stack_[step.site.thread];
    is_new_visit_ = last != step.site.stack;
    last = step.site.stack;
  }

  // A release that was refused is the finding; the leak is only its consequence.
  void after_refusal(const Step& step) override {
    const auto cause = reporter.explanation(step.site);
    if (!cause) return;
    if (step.target != nullptr)
      reporter.blame(step.target->id, {*cause, came_too_late(step) ? Tie::kSameBug : Tie::kAftermath});
    if (const auto* primary = step.as<decode::PrimaryContext>()) released_primaries_.insert(primary->device);
    if (is_sticky(step.call->result)) fault_ = {*cause, Tie::kAftermath};
  }

  void created(const Object& object) override {
    handle_parts_.created(object);
    if (is_owed(object) && (is_new_visit_ || decode::is_library_handle(object.kind()))) starts_visit_.insert(object.id);
  }

  void ended(const Object& object) override {
    handle_parts_.ended(object);
    if (object.died_of(Death::Cause::kTeardown) && is_owed(object)) {
      torn_down_.push_back(object);
    } else {
      starts_visit_.erase(object.id);
    }
  }

  void finish() override {
    if (policy_ == Leaks::kNone) return;
    const std::vector<const Object*> alive = model.objects().alive();
    add_library_handles(alive);
    for (const Object& object : torn_down_) add(object);
    for (const Object* object : alive) {
      if (is_owed(*object) && !decode::is_library_handle(object->kind())) add(*object);
      if (object->is_primary && object->created && object->references > 0 &&
          !released_primaries_.contains(object->device))
        add_primary(*object);
    }
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    if (!circumstances.reached_exit) return observation.dismiss();
    if (!observation.claim.facts.is<Leaked>()) return;
    if (objects_by_path_.empty()) take_census(circumstances);
    const Caller& caller = circumstances.caller_of(observation.site);
    auto& leaked = observation.claim.facts.as<Leaked>();
    observation.claim.bytes = leaked.bytes;
    if (caller.party != Party::kUser) return grade_librarys(observation, leaked, caller);
    leaked.is_through_runtime = caller.is_through_runtime;
    leaked.is_runtime_static = caller.is_runtime_static;
    leaked.is_single = objects_by_path_.at(path_of(leaked, caller)) == 1;
    if (leaked.is_single && policy_ == Leaks::kRepeated) observation.at_most(Severity::kNote);
    // A trace without library calls shows the same leak as the objects that the library call leaves behind. This gives
    // both the same fingerprint, so that a baseline holds for either.
    if (const Caller* of_part = leaked.first_part ? &circumstances.caller_of(leaked.first_part) : nullptr;
        of_part != nullptr && !of_part->called_as.empty()) {
      observation.site = leaked.first_part;
      observation.claim.subject = of_part->called_as;
    }
  }

 private:
  struct StillRetained {
    int device;

    [[nodiscard]] Words words() const {
      return {.message = fmt::format("the primary context of device {} is still retained at exit", device),
              .help = "that is harmless; cuDevicePrimaryCtxRelease gives it back earlier",
              .names_devices = true};
    }
  };

  using Path = std::tuple<uint64_t, std::string_view, std::string_view>;
  using LibraryCall = std::tuple<uint64_t, std::string_view, std::string>;

  static bool is_owed(const Object& object) { return object.created && !object.is_borrowed; }
  static Path path_of(const Leaked& leaked, const Caller& caller) {
    return {caller.path, caller.owner, leaked.first.noun()};
  }
  static LibraryCall library_call_of(const Caller& caller) { return {caller.line, caller.owner, caller.called_as}; }

  // The program did release the object, but CUDA could no longer be used by then.
  static bool came_too_late(const Step& step) {
    return !step.target->is_alive() || is_sticky(step.call->result) || step.failed_with(CUDA_ERROR_DEINITIALIZED) ||
           step.call->function->library == trace::Library::kRuntime;
  }

  void add_library_handles(std::span<const Object* const> alive) {
    const auto& gaps = model.definitions().gaps;
    if (std::ranges::count(gaps, trace::GapKind::kUnseenHandleRelease, &trace::Gap::kind) != 0) return;
    for (const Object* object : alive) {
      if (decode::is_library_handle(object->kind())) leaks_of_handles_[object->id] = add(*object);
    }
  }

  // What a library made for a handle that has leaked is part of that leak.
  std::optional<Reporter::Blame> blame_handle(const Object& part) {
    const std::optional<model::ObjectId> owner = handle_parts_.owner_of(part);
    const auto leak = owner ? leaks_of_handles_.find(*owner) : leaks_of_handles_.end();
    if (leak == leaks_of_handles_.end()) return std::nullopt;
    auto& leaked = reporter[leak->second].claim.facts.as<Leaked>();
    leaked.bytes += part.size;
    const bool is_code = part.kind() == Kind::kModule || part.kind() == Kind::kLibrary;
    if (!leaked.first_part && !is_code && part.created.index < reporter[leak->second].site.index)
      leaked.first_part = part.created;
    return Reporter::Blame{leak->second, Tie::kSameBug};
  }

  ObservationId add(const Object& object) {
    std::optional<Reporter::Blame> blame = reporter.blamed_for(object.id);
    if (!blame) blame = blame_handle(object);
    if (!blame) blame = fault_;
    const auto [entry, is_new] = groups_.try_emplace(
        {object.created.stack, noun_of(object), blame ? blame->cause + 1 : 0, blame ? blame->tie : Tie::kEffect});
    if (is_new) entry->second = reporter.add(first_observation(object, blame));
    Observation& observation = reporter[entry->second];
    observation.tally.add(object.created.scopes);
    auto& leaked = observation.claim.facts.as<Leaked>();
    ++leaked.objects;
    leaked.left_alive += object.is_alive() ? 1 : 0;
    leaked.bytes += object.size;
    leaked.visits += starts_visit_.contains(object.id) ? 1 : 0;
    leaked.add_name(model.definitions().strings[object.label]);
    return entry->second;
  }

  [[nodiscard]] Observation first_observation(const Object& object, const std::optional<Reporter::Blame>& blame) const {
    Observation leak = observed(object.created, Leaked{Thing(object), release_calls(object), !object.is_alive()}, 0);
    leak.claim.subject = noun_of(object);
    leak.may_be_housekeeping = may_be_runtimes_own(model, object);
    leak.needs_whole_trace = true;
    if (blame) leak.causes = {blame->cause}, leak.tie = blame->tie;
    if (object.death)
      leak.related.push_back(
          {title(model, object), "destroyed with " + short_name(object.death->with), object.death->site});
    return leak;
  }

  void add_primary(const Object& context) {
    Observation retained = observed(context.created, StillRetained{context.device});
    retained.at_most(Severity::kNote);
    retained.claim.subject = "primary context";
    retained.may_be_housekeeping = true;
    reporter.add(std::move(retained));
  }

  // Several stacks can stand for the same lines of the user's, depending on how the compiler laid them out.
  void take_census(Circumstances& circumstances) {
    for (const auto& [key, id] : groups_) {
      const Caller& caller = circumstances.caller_of(reporter[id].site);
      const auto& leaked = reporter[id].claim.facts.as<Leaked>();
      objects_by_path_[path_of(leaked, caller)] += leaked.objects;
      if (caller.party != Party::kUser) visits_[library_call_of(caller)].push_back(leaked.visits);
    }
    for (auto& [call, visits] : visits_) std::ranges::sort(visits);
  }

  void grade_librarys(Observation& observation, Leaked& leaked, const Caller& caller) {
    // The trace does not show where one call of a library ends. Each call reaches most of its stacks once, though a
    // loop inside it reaches some more often and its set-up only the first time, so the median stands for the calls.
    const std::vector<uint64_t>& visits = visits_.at(library_call_of(caller));
    const uint64_t calls = visits[visits.size() / 2];
    leaked.library = caller.owner.empty() ? "the system" : caller.owner;
    if (calls < kLeastLeakingCalls || caller.line_party != Party::kUser || observation.claim.excuse) {
      leaked.blame = Leaked::Blame::kLibrary;
      observation.claim.subject += " of " + leaked.library;
      return observation.at_most(Severity::kNote);
    }
    // What a framework still holds at exit may only be waiting for its garbage collector.
    if (caller.is_through_framework) observation.at_most(Severity::kWarning);
    if (!caller.called_as.empty() && !caller.is_through_framework) leaked.library = caller.called_as;
    leaked.blame = Leaked::Blame::kCallerOfLibrary;
    observation.claim.subject = leaked.library;
    observation.tally.scale_to(calls);
    observation.shares_calls_with_its_line = true;
  }

  Leaks policy_;
  HandleParts handle_parts_;
  std::unordered_map<model::ObjectId, ObservationId> leaks_of_handles_;
  std::vector<Object> torn_down_;
  std::unordered_map<uint32_t, uint32_t> last_stack_;  // by thread
  bool is_new_visit_ = false;
  std::unordered_set<model::ObjectId> starts_visit_;
  std::set<int> released_primaries_;
  std::optional<Reporter::Blame> fault_;
  std::map<std::tuple<uint32_t, std::string_view, ObservationId, Tie>, ObservationId> groups_;
  std::map<Path, uint64_t> objects_by_path_;
  std::map<LibraryCall, std::vector<uint64_t>> visits_;
};

}  // namespace

std::unique_ptr<Rule> make_leak(const Setting& setting) { return make<Leak>(setting); }

}  // namespace cuvet::rules
