// See docs/rules/hang.md.
#include <algorithm>
#include <deque>

#include "analyzer/rules/rule.h"
#include "trace/reader/progress.h"

namespace cuvet::rules {
namespace {

// Without --hang-timeout, a shorter wait is taken for the ordinary wait of a program that happened to be interrupted.
constexpr uint64_t kLongWait = 2'000'000'000;
// A live check looks at every wait of a healthy job, so it is more patient.
constexpr uint64_t kLongWaitWhileLive = 10'000'000'000;
constexpr uint64_t kLongestPollPause = 1'000'000'000;
constexpr size_t kMaxQueued = 8192;
constexpr std::string_view kCollectives = "collectives";

// What a stream can be stuck behind, the likeliest first.
enum class Obstacle : uint8_t { kRunningHostFunction, kOutsideWait, kCollective, kKernel, kHostFunction, kUnknown };

// "AllReduce" for NCCL's kernel of that collective; empty for any other kernel.
std::string collective_of(std::string_view symbol) {
  for (const std::string_view prefix : {"ncclDevKernel_", "ncclKernel_"}) {
    if (const size_t at = symbol.find(prefix); at != std::string_view::npos) {
      symbol.remove_prefix(at + prefix.size());
      // A mangled name goes on with the type of its parameter, which starts with a digit or with P and a digit.
      const size_t end = symbol.find_first_of("_0123456789");
      return std::string(
          symbol.substr(0, end != std::string_view::npos && end > 0 && symbol[end - 1] == 'P' ? end - 1 : end));
    }
  }
  return {};
}

struct Hung {
  std::string call;
  std::string awaited;
  uint64_t nanoseconds;
  Obstacle obstacle = Obstacle::kUnknown;
  std::string obstacle_name;
  size_t kernels = 0;
  std::vector<std::string> ranks;

  // Each rank's notice has its latest collective and how many it has submitted, and says whether it waits for one.
  void meet(Meeting& meeting) {
    const auto own = meeting.own.notices.find(kCollectives);
    if (obstacle != Obstacle::kCollective || own == meeting.own.notices.end()) return;
    for (const Peer* peer : meeting.all) {
      const auto found = peer->notices.find(kCollectives);
      if (found == peer->notices.end()) {
        if (peer->is_rank) ranks.push_back(fmt::format("{} is missing: it has submitted no collective", peer->name));
        continue;
      }
      const Notice& notice = found->second;
      const std::string latest = fmt::format("{}, its collective number {}", notice.text, notice.number);
      ranks.push_back(notice.is_ongoing ? fmt::format("{} waits, and has got as far as {}", peer->name, latest)
                      : notice.number < own->second.number
                          ? fmt::format("{} is missing: it has only got as far as {}", peer->name, latest)
                          : fmt::format("{} has got as far as {}", peer->name, latest));
      if (peer != &meeting.own)
        meeting.citations.push_back({&notice, "the last collective of " + peer->name, "submitted"});
    }
  }

  [[nodiscard]] Words words() const {
    Words words{fmt::format("{} has waited {:.1f} s for {}", call, static_cast<double>(nanoseconds) / 1e9, awaited),
                help(), ranks};
    if (obstacle != Obstacle::kUnknown) words.message += ", which is behind " + obstacle_name;
    if (obstacle == Obstacle::kKernel && kernels > 1)
      words.details.push_back(
          fmt::format("{} are not known to have finished, and any of them may be the one that is running",
                      counted(kernels, "launch")));
    return words;
  }

  [[nodiscard]] std::string help() const {
    switch (obstacle) {
      case Obstacle::kRunningHostFunction:
        return "a host function must not need anything that a waiting thread holds, such as a lock or Python's GIL; "
               "release it around this call";
      case Obstacle::kOutsideWait:
        return "check that something writes the value or signals the event, and that it is not queued behind this wait";
      case Obstacle::kCollective: return "every rank must make the same collective calls in the same order";
      case Obstacle::kKernel:
        return "look for a loop that never ends, or that waits for a flag or another kernel; --sync-launches names the "
               "one kernel";
      default: return "look for work on this GPU that is not in the trace, and for a driver fault in dmesg";
    }
  }
};

class Hang : public Rule {
 public:
  explicit Hang(const Setting& setting) : Rule(setting) { read_ending(); }

  [[nodiscard]] Operations interests() const override {
    return last_seen_ != 0 ? kAllOperations : only<decode::Launch>();
  }

  void inspect(const Step& step) override {
    const auto* launch = step.queue != nullptr ? step.as<decode::Launch>() : nullptr;
    // A rank that ended well may be the one that the others miss, so collectives are counted in every process.
    const bool is_collective = launch != nullptr && count_collective(step, *launch);
    if (last_seen_ == 0) return;
    follow_waits(step);
    if (step.queue == nullptr || !step.call->returned) return;
    if (launch != nullptr) add(is_collective ? Obstacle::kCollective : Obstacle::kKernel, step);
    if (const auto* function = step.as<decode::HostFunction>()) add(Obstacle::kHostFunction, step, function->token);
    const bool is_shared_event =
        step.as<decode::WaitEvent>() != nullptr && std::ranges::any_of(step.handles, &Object::is_shared);
    if (step.as<decode::WaitUnseen>() != nullptr || is_shared_event) add(Obstacle::kOutsideWait, step);
  }

  void finish() override {
    read_ending();
    if (last_seen_ == 0) waits_.clear();
    std::erase_if(waits_, [&](const auto& entry) { return !is_stuck(entry.second); });
    // A thread that polls beside one that is blocked is most likely a watchdog.
    if (std::ranges::any_of(waits_, [](const auto& entry) { return !entry.second.site.returned; }))
      std::erase_if(waits_, [](const auto& entry) { return entry.second.site.returned; });
    for (const auto& [thread, wait] : waits_) report_hang(wait);
    if (latest_collective_.site) reporter.publish(std::string(kCollectives), latest_collective_);
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    const uint64_t stuck_for = std::min(observation.claim.facts.as<Hung>().nanoseconds, last_seen_ - last_progress_);
    if (circumstances.is_interim && stuck_for < kLongWaitWhileLive) return observation.dismiss();
    // A library's own thread has no line of the user's, but what it waits for has.
    if (!circumstances.caller_of(observation.site).line_party && !observation.related.empty()) {
      observation.related.push_back({"the wait", "made", observation.site});
      observation.site = observation.related.front().site;
    }
  }

 private:
  struct Queued {
    Obstacle kind;
    std::shared_ptr<const model::Work> work;
    uint64_t token;
  };
  struct Wait {
    Site site;
    uint64_t since;
    uint64_t last_poll;
    std::string awaited;
    std::optional<model::Clock> clock;  // nothing if it may cover all work
    model::ObjectId target{};
  };

  // In a live check this changes between the start and the end.
  void read_ending() {
    last_seen_ = model.definitions().number_property(trace::kLastSeenProperty);
    has_timed_out_ = model.definitions().number_property(trace::kTimedOutProperty) != 0;
  }

  bool count_collective(const Step& step, const decode::Launch& launch) {
    const auto [name, is_new] = collectives_.try_emplace(launch.kernel);
    if (is_new) name->second = collective_of(model.definitions().kernel_name(launch.kernel));
    // Not every rank takes part in a send or a receive.
    if (!name->second.empty() && name->second != "SendRecv")
      latest_collective_ = {step.site, latest_collective_.number + 1, name->second};
    return !name->second.empty();
  }

  void add(Obstacle kind, const Step& step, uint64_t token = 0) {
    while (!queued_.empty() &&
           (queued_.size() == kMaxQueued || model.ordering().is_complete(queued_.front().work->epoch)))
      queued_.pop_front();
    queued_.push_back({kind, step.work(), token});
  }

  void follow_waits(const Step& step) {
    const trace::Call& call = *step.call;
    const trace::CallClass call_class = call.function->call_class;
    if (step.node || call.function->is_getter() || call_class == trace::CallClass::kSetContext) return;
    if (const auto* start = step.as<decode::HostFunctionStart>()) {
      const auto queued = std::ranges::find(queued_, start->token, &Queued::token);
      if (queued != queued_.end())
        running_.insert_or_assign(call.thread, Queued{Obstacle::kRunningHostFunction, queued->work});
    }
    if (call_class == trace::CallClass::kCallbackReturn) running_.erase(call.thread);
    const Object* target = step.stream != nullptr ? step.stream : step.handles.empty() ? nullptr : step.handles.front();
    const auto earlier = waits_.find(call.thread);
    const bool was_polling = earlier != waits_.end() && earlier->second.site.returned;
    if (call_class == trace::CallClass::kQuery && (!call.returned || step.failed_with(CUDA_ERROR_NOT_READY))) {
      Wait poll = wait_for(step, target, was_polling ? earlier->second.since : call.enter);
      poll.site.returned = true;
      waits_.insert_or_assign(call.thread, std::move(poll));
    } else if (call_class == trace::CallClass::kQuery) {
      if (was_polling && target != nullptr && earlier->second.target == target->id) waits_.erase(earlier);
    } else if (call.function->name != "cuMemGetInfo") {
      last_progress_ = std::max(last_progress_, call.exit);
      if (was_polling) waits_.erase(earlier);
      if (!call.returned && trace::may_wait_for_device(*call.function))
        waits_.insert_or_assign(call.thread, wait_for(step, target, call.enter));
    }
  }

  [[nodiscard]] Wait wait_for(const Step& step, const Object* target, uint64_t since) const {
    Wait wait{step.site, since, step.call->exit, "the device"};
    const bool is_event =
        target != nullptr && target->kind() == Kind::kEvent && step.as<decode::Synchronize>() != nullptr;
    if (step.stream == nullptr && !is_event) return wait;
    wait.target = target->id;
    wait.awaited = is_event ? "event " + short_name(target->name) : stream_text(step.stream_name());
    // A blocking stream also waits for others.
    if (const model::Clock* clock = model.clock_of(*target); clock != nullptr && (is_event || target->is_non_blocking))
      wait.clock = *clock;
    return wait;
  }

  [[nodiscard]] bool is_stuck(const Wait& wait) const {
    if (wait.site.returned && wait.last_poll + kLongestPollPause * (has_timed_out_ ? 60 : 1) < last_seen_) return false;
    return has_timed_out_ || std::max(wait.since, last_progress_) + kLongWait <= last_seen_;
  }

  // The likeliest first, and among those alike the oldest.
  [[nodiscard]] std::vector<const Queued*> obstacles_of(const Wait& wait) const {
    std::vector<const Queued*> found;
    const auto covers = [&](const Queued& each) {
      return wait.clock ? wait.clock->tick_of(each.work->epoch.timeline) >= each.work->epoch.tick
                        : each.work->site.index < wait.site.index;
    };
    for (const Queued& each : queued_) {
      if (covers(each) && !model.ordering().is_complete(each.work->epoch)) found.push_back(&each);
    }
    // The model counts a host function as complete once it starts, so clocks can forget it. It also holds up the host
    // functions of other streams.
    const bool is_explained =
        std::ranges::any_of(found, [](const Queued* each) { return each->kind <= Obstacle::kCollective; });
    for (const auto& [thread, each] : running_) {
      if (covers(each) || !is_explained) found.push_back(&each);
    }
    std::ranges::stable_sort(found, {}, &Queued::kind);
    return found;
  }

  [[nodiscard]] std::string name_of(const Queued& queued) const {
    const model::Work& work = *queued.work;
    switch (queued.kind) {
      case Obstacle::kRunningHostFunction: return "a host function that has not returned";
      case Obstacle::kHostFunction: return "a host function that has not started";
      case Obstacle::kOutsideWait: return "a wait for a value in memory or for another process";
      case Obstacle::kCollective: return "the collective " + collectives_.at(work.launch->kernel);
      default: return Actor(model, *work.launch).text();
    }
  }

  void report_hang(const Wait& wait) {
    const std::vector<const Queued*> obstacles = obstacles_of(wait);
    Hung hung{wait.site.function->name, wait.awaited, last_seen_ - std::min(last_seen_, wait.since)};
    std::vector<Related> related;
    const auto show = [&](const Queued& each) {
      const std::string about = fmt::format("{}, on {}", name_of(each), stream_text(each.work->stream));
      related.push_back({about, "submitted", each.work->site, Role::kSuspect});
      if (each.work->node) related.push_back({about, "recorded in a graph", each.work->node, Role::kSuspect});
    };
    if (!obstacles.empty()) {
      const Queued& first = *obstacles.front();
      // Threads that are stuck behind the same thing make one finding.
      const auto [reported, is_new] = reported_.try_emplace(first.work.get(), reporter.observations().size());
      if (!is_new)
        return reporter[reported->second].related.push_back(
            {"another thread", "held up too", wait.site, Role::kSymptom});
      hung.obstacle = first.kind;
      hung.obstacle_name = name_of(first);
      const auto alike = static_cast<size_t>(std::ranges::count(obstacles, first.kind, &Queued::kind));
      hung.kernels = alike;
      if (first.kind == Obstacle::kKernel && alike > 1) hung.obstacle_name += " or a later one";
      show(first);
      if (alike > 1) show(*obstacles[alike - 1]);
      if (first.kind == Obstacle::kCollective) latest_collective_.is_ongoing = true;
    }
    Observation observation = observed(wait.site, hung);
    observation.related = std::move(related);
    // Only the user can say how long is too long.
    if (!has_timed_out_) observation.at_most(Severity::kWarning);
    reporter.add(std::move(observation));
  }

  uint64_t last_seen_ = 0;  // 0 if the process ended by itself, or if it is not known when it was killed
  bool has_timed_out_ = false;
  uint64_t last_progress_ = 0;
  std::deque<Queued> queued_;
  std::map<uint32_t, Queued> running_;  // by the thread that runs it
  std::map<uint32_t, Wait> waits_;      // by thread
  std::map<const model::Work*, ObservationId> reported_;
  std::unordered_map<uint32_t, std::string> collectives_;  // by kernel
  Notice latest_collective_;
};

}  // namespace

std::unique_ptr<Rule> make_hang(const Setting& setting) { return make<Hang>(setting); }

}  // namespace cuvet::rules
