// See docs/rules/stream-race.md.
#include <algorithm>
#include <utility>

#include "analyzer/accesses/batches.h"
#include "analyzer/accesses/library_accesses.h"
#include "analyzer/rules/library_handles.h"
#include "analyzer/rules/piece_race.h"

namespace cuvet::rules {
namespace {

using accesses::Form;
using accesses::Rivalry;

// How many of a block's latest races are remembered, so that their repeats can be told from new ones.
constexpr size_t kMaxRememberedRaces = 64;

// Larger uploads were measured to land late. Smaller ones may too, but were never seen to.
constexpr uint64_t kLargestPromptUpload = 64 << 10;

// One of the two pieces of work.
struct RaceSide {
  Form form;
  bool writes;
  Actor actor;
  std::optional<model::StreamName> stream;  // nothing for the host
  bool is_automatic = false;

  // Of a library call, which `actor` then names.
  std::string operand;
  bool is_work_area = false;
  std::string_view unused_stream_setter;  // set if its handle was never given a stream

  [[nodiscard]] std::string name() const {
    if (is_automatic) return "the automatic free before a graph's launch";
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
  bool unmaps = false;
  std::optional<RacedPiece> piece;
  Dialect dialect = Dialect::kDriver;
  std::vector<std::string> library_calls;  // a sentence for each that lies behind a framework's operation
  Site earlier_origin, later_origin;       // the calls that hold the work's arguments; not used once graded

  [[nodiscard]] std::string earlier_place() const {
    if (is_in_one_graph) return "another branch of the graph";
    // Only default streams can have the same name.
    const std::string place = stream_text(earlier.stream.value_or(model::StreamName{}));
    return place == later_place() ? place + " of another context" : place;
  }
  [[nodiscard]] std::string later_place() const {
    return is_in_one_graph ? "one branch" : later.stream ? stream_text(*later.stream) : "the host";
  }

  [[nodiscard]] Words words() const {
    Words words{
        fmt::format("{} on {} {}{} {} {} on {} {}{}, with no order between them", later.name(), later_place(),
                    is_certain ? "" : "probably ", later.verb(),
                    later.operand.empty() ? "memory that" : later.operand + ", which", earlier.name(), earlier_place(),
                    earlier.verb(),
                    earlier.operand.empty() || earlier.operand == later.operand ? "" : " as " + earlier.operand),
        help(),
        {fmt::format("{} after {}, at {}", later.noun(), earlier.noun(),
                     piece ? piece->place() : fmt::format("byte {} of {}", offset, block.label()))}};
    words.details.insert(words.details.end(), library_calls.begin(), library_calls.end());
    if (piece && later.stream && !is_in_one_graph) piece->add_reuse(words, earlier_place());
    if (!is_in_one_graph && !were_ever_ordered)
      words.details.emplace_back("nothing has ordered the two streams' earlier work either");
    return words;
  }

  [[nodiscard]] std::string help() const {
    if (is_in_one_graph) {
      return "add an edge between the two nodes; in a capture, record an event after the first and wait for it before "
             "the second";
    }
    if (unmaps) return fmt::format("wait for {} first; cuMemUnmap does not wait for the device", earlier_place());
    if (!later.stream) return fmt::format("wait for {} first, or free it there with cuMemFreeAsync", earlier_place());
    if (earlier.is_work_area && later.is_work_area)
      return "streams that run at the same time cannot share a work area: give each its own, or its own plan or handle";
    for (const auto& [side, other_place] : {std::pair(&later, earlier_place()), std::pair(&earlier, later_place())}) {
      if (!side->unused_stream_setter.empty())
        return fmt::format("call {} before {}, so that it runs on {}", side->unused_stream_setter, side->name(),
                           other_place);
    }
    return waiting_advice(dialect, earlier_place(), earlier_call, later_place());
  }
};

struct UploadHadNotLanded {
  RaceSide upload;
  RaceSide later;
  uint64_t bytes;

  [[nodiscard]] Words words() const {
    const std::string place = stream_text(*later.stream);
    return {fmt::format("{} from pageable memory can return before its bytes land, and {} on {} {} them unordered",
                        upload.name(), later.name(), place, later.verb()),
            fmt::format("wait for {} after the copy, or copy on {} with cuMemcpyAsync", stream_text(*upload.stream),
                        place)};
  }
};

struct CopiesDependOnEachOther {
  std::string call;
  accesses::DependentCopies copies;

  [[nodiscard]] Words words() const {
    return {fmt::format("one copy of {} {} memory that another writes, with no order between them", call,
                        copies.do_both_write ? "writes" : "reads"),
            "the copies of one batch run in any order: put these two in separate batches",
            {fmt::format("copies {} and {} of the batch, counted from 0", copies.first, copies.second)}};
  }
};

bool is_beyond_doubt(const Step& step, const Rivalry& rivalry) {
  return rivalry.conflict == accesses::Conflict::kCertain && !step.is_tentative && !rivalry.earlier.actor->is_tentative;
}

Severity severity_of(const Step& step, const Rivalry& rivalry) {
  // A pool nearly always has its memory ready at once, and an upload lands soon, so these rarely do harm. Unmapping
  // was measured not to wait, but its documentation says that it may.
  const bool is_milder =
      rivalry.earlier.form == Form::kAllocation || rivalry.earlier.actor->is_staged_upload || !step.unmapped.empty();
  return is_beyond_doubt(step, rivalry) && !is_milder ? Severity::kError : Severity::kWarning;
}

bool is_excused(const Step& step, const Rivalry& rivalry) {
  const model::Work& first = *rivalry.earlier.actor;
  if (accesses::are_of_one_call(first, *step.work())) return true;
  // The kernels of a launch on several devices are meant to run together.
  if (!step.node && first.site.index == step.site.index) return true;
  // A free by the host counts only against work that uses the memory.
  if (step.queue == nullptr) return rivalry.earlier.form == Form::kAllocation || first.is_staged_upload;
  // An upload counts only against streams that the legacy stream does not order.
  return first.is_staged_upload && !step.stream->is_non_blocking && step.stream->green == model::ObjectId::kNone &&
         step.stream->context == first.stream.context;
}

uint64_t origin_of(const model::Work& work) { return uint64_t{work.node.stack} << 32 | work.site.stack; }

class StreamRace : public Rule {
 public:
  explicit StreamRace(const Setting& setting) : Rule(setting), history_(stage.history()), pieces_(setting.pieces) {}

  void inspect(const Step& step) override {
    handle_streams_.inspect(step);
    for (const auto& [block, operand] : stage.operands()) {
      const std::span<const Rivalry> rivalries = history_.rivals_of(block->id, operand, accesses::clock_of(step));
      if (!rivalries.empty()) report_races(step, *block, rivalries);
    }
    const auto* transfer = step.as<decode::Transfer>();
    if (transfer == nullptr || step.queue == nullptr) return;
    if (const auto copies = accesses::dependent_copies(*transfer))
      report(step, 0, [&](Observation&) { return CopiesDependOnEachOther{step.call->function->name, *copies}; });
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    if (observation.claim.facts.is<Raced>()) put_in_users_terms(observation, circumstances);
    // The user cannot change a library's own upload, and one that small is not known to do harm.
    if (!observation.claim.facts.is<UploadHadNotLanded>()) return;
    const Caller& caller = circumstances.caller_of(observation.site);
    const bool is_small = observation.claim.facts.as<UploadHadNotLanded>().bytes <= kLargestPromptUpload;
    if (caller.party == Party::kNvidia || (is_small && caller.party != Party::kUser))
      observation.at_most(Severity::kNote);
  }

  void created(const Object& object) override { handle_streams_.created(object); }

  void ended(const Object& object) override {
    reported_.erase(object.id);
    handle_streams_.ended(object);
  }

 private:
  struct Reported {
    ObservationId id;
    Severity severity;
    uint64_t call;
    model::Epoch earlier;
    decode::Range bytes;
  };

  static void put_in_users_terms(Observation& observation, Circumstances& circumstances) {
    auto& raced = observation.claim.facts.as<Raced>();
    const std::string plain_name = raced.earlier.name();
    for (const auto& [side, origin] :
         {std::pair(&raced.earlier, raced.earlier_origin), {&raced.later, raced.later_origin}}) {
      const std::string library_call = side->name();
      side->actor.operation = circumstances.caller_of(origin).operation;
      // Whoever wrote a framework's operation never saw the library call behind it, so that is only a detail.
      if (side->actor.operation.empty() || side->operand.empty()) continue;
      raced.library_calls.push_back(fmt::format("{} calls {}, which {} the memory as {}", side->name(), library_call,
                                                side->verb(), std::exchange(side->operand, {})));
      side->unused_stream_setter = {};
    }
    const Caller& later = circumstances.caller_of(observation.site);
    // A compiler such as Triton has no streams of its own, and launches on those of the framework around it.
    const bool borrows_streams = later.dialect == Dialect::kDriver && later.party != Party::kUser;
    raced.dialect = (borrows_streams ? circumstances.caller_of(raced.earlier_origin) : later).dialect;
    for (Related& other : observation.related) {
      if (other.role == Role::kOtherSide && other.about.starts_with(plain_name))
        other.about.replace(0, plain_name.size(), raced.earlier.name());
    }
  }

  // Of each stack that submitted earlier work, the worst and then the latest race is reported.
  void report_races(const Step& step, const Object& block, std::span<const Rivalry> rivalries) {
    std::vector<const Rivalry*> ranked;
    for (const Rivalry& rivalry : rivalries) {
      if (!is_excused(step, rivalry)) ranked.push_back(&rivalry);
    }
    std::ranges::stable_sort(ranked, std::greater(), [&](const Rivalry* each) {
      const model::Work& work = *each->earlier.actor;
      return std::tuple(severity_of(step, *each), work.site.index, work.epoch.tick, each->earlier.writes(),
                        each->later.writes());
    });
    std::set<uint64_t> origins;
    for (const Rivalry* rivalry : ranked) {
      if (origins.insert(origin_of(*rivalry->earlier.actor)).second) report_race(step, block, *rivalry);
    }
  }

  void report_race(const Step& step, const Object& block, const Rivalry& rivalry) {
    const model::Work& first = *rivalry.earlier.actor;
    if (first.is_staged_upload) return report_upload(step, block, rivalry);
    const Severity severity = severity_of(step, rivalry);
    std::vector<Reported>& reported = reported_[block.id];
    const auto cause =
        std::ranges::find_if(reported, [&](const Reported& each) { return explains(each, step, rivalry); });
    std::optional<ObservationId> cause_id = cause == reported.end() ? std::nullopt : std::optional(cause->id);
    // A call on the wrong stream races both with the work before it and with the work after it.
    if (const auto found = races_of_unset_handles_.find(unset_handle_of(rivalry.earlier, first));
        !cause_id && found != races_of_unset_handles_.end())
      cause_id = found->second;
    const uint64_t variant =
        model::combine(model::combine(origin_of(first), static_cast<uint64_t>(severity)), cause_id ? *cause_id + 1 : 0);
    const ObservationId id = report(step, variant, [&](Observation& observation) {
      observation.claim.severity = severity;
      observation.needs_whole_trace = true;
      if (cause_id) observation.causes = {*cause_id};
      return describe(step, block, rivalry, observation);
    });
    if (cause_id) return;
    if (const uint64_t handle = unset_handle_of(rivalry.later, *step.work()))
      races_of_unset_handles_.emplace(handle, id);
    if (reported.size() == kMaxRememberedRaces) reported.erase(reported.begin());
    reported.push_back({id, severity, step.site.index, first.epoch, rivalry.later.bytes()});
  }

  // The finding points at the upload, since that is where the program wrongly takes the bytes to have arrived.
  void report_upload(const Step& step, const Object& block, const Rivalry& rivalry) {
    const model::Work& upload = *rivalry.earlier.actor;
    const uint64_t bytes = rivalry.earlier.bytes().bytes();
    const uint64_t variant = bytes > kLargestPromptUpload ? 2 : 1;
    reporter.report(info, upload.site, variant, [&](Observation& observation) {
      const UploadHadNotLanded facts{side_of(rivalry.earlier, upload), side_of(rivalry.later, *step.work()), bytes};
      const std::string about = fmt::format("{} on {}", facts.later.name(), stream_text(step.stream_name()));
      if (step.node) observation.related.push_back({about, "recorded in a graph", step.node, Role::kOtherSide});
      observation.related.push_back({about, "submitted", step.site, Role::kOtherSide});
      add_history(observation, model, block);
      observation.claim.severity = Severity::kWarning;
      observation.claim.facts = facts;
      observation.needs_whole_trace = true;
    });
  }

  // One missing wait gives one finding, not one for each later use of the same work or the same bytes.
  static bool explains(const Reported& reported, const Step& step, const Rivalry& rivalry) {
    const model::Work& first = *rivalry.earlier.actor;
    if (reported.earlier.timeline != first.epoch.timeline || first.site.index > reported.call) return false;
    return reported.severity >= severity_of(step, rivalry) &&
           (reported.call == step.site.index || reported.earlier == first.epoch ||
            accesses::overlap(reported.bytes, rivalry.later.bytes()));
  }

  [[nodiscard]] RaceSide side_of(const accesses::Touch& touch, const model::Work& work) const {
    Actor actor;
    actor.form = work.node ? Actor::Form::kOtherNode : Actor::Form::kCall;
    actor.name = work.site.function->name;
    RaceSide side{touch.form, touch.writes(), work.launch ? Actor(model, *work.launch) : actor, work.stream};
    if (const auto declaration = accesses::declaration_of(work, touch)) {
      side.actor = {};
      side.actor.name = declaration->call->function->name;
      side.operand = declaration->operand->name;
      side.is_work_area = declaration->operand->use == trace::OperandUse::kScratch;
    }
    return side;
  }

  // The handle of the library call that an access belongs to, if that was never given a stream. Otherwise 0.
  [[nodiscard]] uint64_t unset_handle_of(const accesses::Touch& touch, const model::Work& work) const {
    const auto declaration = accesses::declaration_of(work, touch);
    const auto origin = declaration ? handle_streams_.origin_for(declaration->call->handle, work) : std::nullopt;
    return origin && !origin->was_set ? declaration->call->handle : 0;
  }

  // Says where the handle of a library call got its stream.
  void add_handle(const accesses::Touch& touch, const model::Work& work, RaceSide& side,
                  Observation& observation) const {
    const auto declaration = accesses::declaration_of(work, touch);
    const auto origin = declaration ? handle_streams_.origin_for(declaration->call->handle, work) : std::nullopt;
    if (!origin) return;
    if (!origin->was_set && !work.node) side.unused_stream_setter = stream_setter_of(origin->handle.name.kind);
    const std::string stream = work.node ? "its stream" : stream_text(work.stream);
    observation.related.push_back({fmt::format("{} {}", origin->handle.noun(), origin->handle.label()),
                                   origin->was_set ? "given " + stream : "created, and given no stream", origin->site});
  }

  Raced describe(const Step& step, const Object& block, const Rivalry& rivalry, Observation& observation) const {
    const model::Work& first = *rivalry.earlier.actor;
    Raced raced{
        side_of(rivalry.earlier, first),
        side_of(rivalry.later, *step.work()),
        first.site.index,
        step.node && first.site.index == step.site.index,
        is_beyond_doubt(step, rivalry) || rivalry.earlier.form == Form::kAllocation,
        Thing(block),
        std::max({rivalry.earlier.bytes().address, rivalry.later.bytes().address, block.handle}) - block.handle};
    if (step.queue == nullptr) raced.later.stream.reset();
    if (const auto* free = step.as<decode::Free>()) raced.later.is_automatic = free->is_automatic;
    raced.unmaps = !step.unmapped.empty();
    const std::string about = fmt::format("{} on {}", raced.earlier.name(), raced.earlier_place());
    if (first.node) observation.related.push_back({about, "recorded in a graph", first.node, Role::kOtherSide});
    if (!raced.is_in_one_graph) observation.related.push_back({about, "submitted", first.site, Role::kOtherSide});
    add_handle(rivalry.earlier, first, raced.earlier, observation);
    add_handle(rivalry.later, *step.work(), raced.later, observation);
    raced.earlier_origin = first.node ? first.node : first.site;
    raced.later_origin = step.node ? step.node : step.site;
    raced.piece = add_raced_piece(observation, pieces_, block.handle + raced.offset, first.site);
    if (!raced.piece) add_history(observation, model, block);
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
  HandleStreams handle_streams_;
  std::unordered_map<uint64_t, ObservationId> races_of_unset_handles_;
  const model::Pieces& pieces_;
  std::unordered_map<model::ObjectId, std::vector<Reported>> reported_;
};

}  // namespace

std::unique_ptr<Rule> make_stream_race(const Setting& setting) { return make<StreamRace>(setting); }

}  // namespace cuvet::rules
