// See docs/rules/stream-race.md.
#include <algorithm>
#include <utility>

#include "analyzer/rules/rule.h"

namespace cuvet::rules {
namespace {

using accesses::Form;
using accesses::Rivalry;

// How many of a block's latest races are remembered, so that their repeats can be told from new ones.
constexpr size_t kMaxRememberedRaces = 64;

// One of the two pieces of work.
struct RaceSide {
  Form form;
  bool writes;
  Actor actor;
  std::optional<model::StreamName> stream;  // nothing for the host

  [[nodiscard]] std::string name() const {
    if (form == Form::kKernel || actor.form == Actor::Form::kCall) return actor.text();
    return form == Form::kCopy     ? "a copy"
           : form == Form::kMemset ? "a memset"
           : form == Form::kFree   ? "a free node"
                                   : "an allocation node";
  }
  [[nodiscard]] std::string_view verb() const {
    return form == Form::kFree ? "frees" : form == Form::kAllocation ? "allocates" : writes ? "writes" : "reads";
  }
  [[nodiscard]] std::string_view noun() const {
    return form == Form::kFree ? "free" : form == Form::kAllocation ? "allocation" : writes ? "write" : "read";
  }
};

struct Raced {
  RaceSide earlier;
  RaceSide later;
  uint64_t earlier_call;
  bool is_in_one_graph;
  bool is_certain;
  Thing block;
  uint64_t offset;
  bool were_ever_ordered = false;

  [[nodiscard]] std::string earlier_place() const {
    return is_in_one_graph ? "another branch of the graph" : stream_text(earlier.stream.value_or(model::StreamName{}));
  }
  [[nodiscard]] std::string later_place() const {
    return is_in_one_graph ? "one branch" : later.stream ? stream_text(*later.stream) : "the host";
  }

  [[nodiscard]] Words words() const {
    Words words{
        fmt::format("{} on {} {}{} memory that {} on {} {}, with no order between them", later.name(), later_place(),
                    is_certain ? "" : "probably ", later.verb(), earlier.name(), earlier_place(), earlier.verb()),
        help(),
        {fmt::format("{} after {}, at byte {} of {}", later.noun(), earlier.noun(), offset, block.label())}};
    if (!is_in_one_graph && !were_ever_ordered)
      words.details.emplace_back("nothing has ordered the two streams' earlier work either");
    return words;
  }

  [[nodiscard]] std::string help() const {
    if (is_in_one_graph) {
      return "add an edge between the two nodes; in a capture, record an event after the first and wait for it before "
             "the second";
    }
    if (!later.stream) return fmt::format("wait for {} first, or free it there with cuMemFreeAsync", earlier_place());
    return fmt::format(
        "record an event on {} after call {}, and make {} wait for it before this call (cuEventRecord, "
        "cuStreamWaitEvent)",
        earlier_place(), earlier_call, later_place());
  }
};

// A pool nearly always has its memory ready at once, so using it early is wrong but rarely shows.
Severity severity_of(const Rivalry& rivalry) {
  const bool is_error = rivalry.conflict == accesses::Conflict::kCertain && rivalry.earlier.form != Form::kAllocation;
  return is_error ? Severity::kError : Severity::kWarning;
}

uint64_t origin_of(const model::Work& work) { return uint64_t{work.node.stack} << 32 | work.site.stack; }

class StreamRace : public Rule {
 public:
  explicit StreamRace(const Setting& setting) : Rule(setting), history_(stage.history()) {}

  void inspect(const Step& step) override {
    for (const auto& [block, operand] : stage.operands()) {
      const std::span<const Rivalry> rivalries = history_.rivals_of(block->id, operand, accesses::clock_of(step));
      if (!rivalries.empty()) report_races(step, *block, rivalries);
    }
  }

  void ended(const Object& object) override { reported_.erase(object.id); }

 private:
  struct Reported {
    ObservationId id;
    Severity severity;
    uint64_t call;
    model::Epoch earlier;
    decode::Range bytes;
  };

  // Of each stack that submitted earlier work, the worst and then the latest race is reported.
  void report_races(const Step& step, const Object& block, std::span<const Rivalry> rivalries) {
    std::vector<const Rivalry*> ranked;
    for (const Rivalry& rivalry : rivalries) {
      // cuMemFree of pool memory that was never used is no race with its allocation.
      if (rivalry.earlier.form != Form::kAllocation || step.queue != nullptr) ranked.push_back(&rivalry);
    }
    std::ranges::stable_sort(ranked, std::greater(), [](const Rivalry* each) {
      const model::Work& work = *each->earlier.actor;
      return std::tuple(severity_of(*each), work.site.index, work.epoch.tick, each->earlier.writes(),
                        each->later.writes());
    });
    std::set<uint64_t> origins;
    for (const Rivalry* rivalry : ranked) {
      if (origins.insert(origin_of(*rivalry->earlier.actor)).second) report_race(step, block, *rivalry);
    }
  }

  void report_race(const Step& step, const Object& block, const Rivalry& rivalry) {
    const model::Work& first = *rivalry.earlier.actor;
    const Severity severity = severity_of(rivalry);
    std::vector<Reported>& reported = reported_[block.id];
    const auto cause =
        std::ranges::find_if(reported, [&](const Reported& each) { return explains(each, step, rivalry); });
    const std::optional<ObservationId> cause_id = cause == reported.end() ? std::nullopt : std::optional(cause->id);
    const uint64_t variant =
        model::combine(model::combine(origin_of(first), static_cast<uint64_t>(severity)), cause_id ? *cause_id + 1 : 0);
    const ObservationId id = report(step, variant, [&](Observation& observation) {
      observation.claim.severity = severity;
      observation.needs_whole_trace = true;
      if (cause_id) observation.causes = {*cause_id};
      return describe(step, block, rivalry, observation);
    });
    if (cause_id) return;
    if (reported.size() == kMaxRememberedRaces) reported.erase(reported.begin());
    reported.push_back({id, severity, step.site.index, first.epoch, rivalry.later.bytes()});
  }

  // One missing wait gives one finding, not one for each later use of the same work or the same bytes.
  static bool explains(const Reported& reported, const Step& step, const Rivalry& rivalry) {
    const model::Work& first = *rivalry.earlier.actor;
    if (reported.earlier.timeline != first.epoch.timeline || first.site.index > reported.call) return false;
    return reported.severity >= severity_of(rivalry) &&
           (reported.call == step.site.index || reported.earlier == first.epoch ||
            accesses::overlap(reported.bytes, rivalry.later.bytes()));
  }

  [[nodiscard]] RaceSide side_of(const accesses::Touch& touch, const model::Work& work) const {
    Actor actor;
    actor.form = work.node ? Actor::Form::kOtherNode : Actor::Form::kCall;
    actor.name = work.site.function->name;
    return {touch.form, touch.writes(), work.launch ? Actor(model, *work.launch) : actor, work.stream};
  }

  Raced describe(const Step& step, const Object& block, const Rivalry& rivalry, Observation& observation) const {
    const model::Work& first = *rivalry.earlier.actor;
    Raced raced{
        side_of(rivalry.earlier, first),
        side_of(rivalry.later, *step.work()),
        first.site.index,
        step.node && first.site.index == step.site.index,
        rivalry.conflict == accesses::Conflict::kCertain || rivalry.earlier.form == Form::kAllocation,
        Thing(block),
        std::max({rivalry.earlier.bytes().address, rivalry.later.bytes().address, block.handle}) - block.handle};
    if (step.queue == nullptr) raced.later.stream.reset();
    const std::string about = fmt::format("{} on {}", raced.earlier.name(), raced.earlier_place());
    if (first.node) observation.related.push_back({about, "recorded in a graph", first.node, Role::kOtherSide});
    if (!raced.is_in_one_graph) observation.related.push_back({about, "submitted", first.site, Role::kOtherSide});
    add_history(observation, model, block);
    if (const Site last = raced.is_in_one_graph ? Site{} : last_ordering(step, first)) {
      observation.related.push_back({"the two streams", "last ordered", last});
      raced.were_ever_ordered = true;
    }
    return raced;
  }

  [[nodiscard]] Site last_ordering(const Step& step, const model::Work& first) const {
    Site last = model.ordering().completed_by(first.epoch.timeline);
    if (step.queue == nullptr) return last;
    for (const auto& [timeline, site] : step.queue->waits) {
      if (timeline == first.epoch.timeline && site.index > last.index) last = site;
    }
    return last;
  }

  accesses::History& history_;
  std::unordered_map<model::ObjectId, std::vector<Reported>> reported_;
};

}  // namespace

std::unique_ptr<Rule> make_stream_race(const Setting& setting) { return make<StreamRace>(setting); }

}  // namespace cuvet::rules
